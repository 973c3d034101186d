fn main() {
    board_build::configure(&board_build::AN547, include_str!("memory.ld"));
}
