//! Starts `tg`.

fn main() -> std::process::ExitCode {
    // A write past the limit on a file's size then fails like any other, and the answer still comes.
    #[cfg(unix)]
    drop(signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default()));
    tg::main().into()
}
