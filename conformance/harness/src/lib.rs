//! Scenarios, transports and the runner that drives real MCP programs.

pub mod config;
