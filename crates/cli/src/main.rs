//! The `redraft` binary.

fn main() -> std::process::ExitCode {
    redraft::main(redraft::Runtime::builder())
}
