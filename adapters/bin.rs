//! Starts `tg`. The rest is a library only so that it can be fuzzed.

fn main() -> std::process::ExitCode {
    tg::run().into()
}
