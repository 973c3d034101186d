fn main() {
    board_build::configure(&board_build::PICO_2, include_str!("memory.ld"));
}
