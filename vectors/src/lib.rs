//! Language-neutral test vectors for AttestMCP.
