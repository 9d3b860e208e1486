//! Starts `tg`.

fn main() -> std::process::ExitCode {
    tg::main().into()
}
