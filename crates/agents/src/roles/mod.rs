//! The built-in roles. They use nothing that a role of your own cannot.

mod assistant;
mod finalizer;
mod illustrator;
mod reviewer;
mod supervisor;
mod writer;

pub use assistant::Assistant;
pub use finalizer::Finalizer;
pub use illustrator::Illustrator;
pub use reviewer::Reviewer;
pub use supervisor::{Direction, Supervisor};
pub use writer::Writer;
