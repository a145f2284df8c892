//! AttestMCP as a library: capability certificates, authenticated messages and pins.
