//! The requirements of the Model Context Protocol, and pure monitors that judge transcripts.
