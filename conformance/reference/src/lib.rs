//! Reference MCP peers with named faults, and the AttestMCP proxies.
