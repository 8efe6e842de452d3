//! The `compaction` command.

fn main() -> std::process::ExitCode {
    compact_cli::main()
}
