//! Plumbing that calls to models share with a flow's own requests.

mod patience;
mod pool;
mod secrets;

pub use patience::{Patience, retry_after};
pub use pool::{Pool, is_loopback, is_untrusted, root_cause};
pub use secrets::{Secrets, names_a_secret};
