//! The `planwright` program.

fn main() -> std::process::ExitCode {
    planwright::cli::main()
}
