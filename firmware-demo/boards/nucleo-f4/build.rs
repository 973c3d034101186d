fn main() {
    board_build::configure(&board_build::NUCLEO_F4, include_str!("memory.ld"));
}
