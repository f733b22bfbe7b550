//! Plumbing that calls to models share with a flow's own requests.

mod dialer;
mod patience;
mod pool;
mod secrets;

pub use patience::{Patience, retry_after};
pub use pool::{Body, Client, NetError, Pool, is_loopback, is_untrusted, take_login};
pub use secrets::{PROXY_VARIABLES, Secrets, names_a_secret};
