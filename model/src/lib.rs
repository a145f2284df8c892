//! A Stateright model of the Model Context Protocol and of AttestMCP.
