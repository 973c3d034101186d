//! The `attnscope` command.

fn main() -> std::process::ExitCode {
    attnscope::cli::main()
}
