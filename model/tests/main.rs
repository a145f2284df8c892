//! The model, through its public interface.

mod protocols;
mod publish;
mod published;
mod worlds;
