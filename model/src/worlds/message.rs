//! A message of any world.

use super::admission::messages::{Answer, Hello, Traffic};
use super::envelope::protocol::Frame;
use super::flow::protocol::Content;
use super::replay::protocol::Numbered;
use super::rounds::protocol::Round;
use super::sum::sum;
use super::tools::protocol::Listing;

sum! {
    /// A message of any world.
    Message: Display {
        Hello(Hello),
        Answer(Answer),
        Traffic(Traffic),
        Frame(Frame),
        Numbered(Numbered),
        Round(Round),
        Content(Content),
        Listing(Listing),
    }
}
