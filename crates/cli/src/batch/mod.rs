//! A run for each row of a file.
//!
//! The rows are [`read`] and [`check`]ed into a [`Spool`] on disk, which also takes each result as
//! it comes. So memory holds only the rows at work, and a slow row holds up no other. The output is
//! written last, in one piece: until then, the journal is what remembers.

mod check;
mod format;
mod out_file;
mod progress;
mod read;
mod spool;
mod summary;
mod survey;
mod turn;
mod work;

pub(crate) use check::Checker;
pub(crate) use format::Layout;
pub(crate) use out_file::OutFile;
pub(crate) use read::Reading;
use spool::Spool;
pub(crate) use survey::Survey;
pub(crate) use turn::Turns;
pub(crate) use work::Work;
