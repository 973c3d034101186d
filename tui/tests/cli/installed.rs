//! The command away from its checkout, with the files that an installer puts beside it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use attnscope_boards::{Board, Firmware, Format, PICO};

use crate::support::{Finished, Scratch, finish, fixtures};

/// A copy of the command in `bin`, which is run through a link and with only `tools` on its path.
pub struct Installed(pub Scratch);

impl Installed {
    pub fn new() -> Self {
        let (installed, built) = (Installed(Scratch::new()), env!("CARGO_BIN_EXE_attnscope"));
        let program = installed.0.path("prefix/bin/attnscope");
        fs::create_dir_all(installed.0.path("prefix/bin")).unwrap();
        // A file that this process wrote could still be open in a child, and would then not start.
        if fs::hard_link(built, &program).is_err() {
            assert!(Command::new("cp").args([built, &program]).status().unwrap().success());
        }
        symlink(program, installed.0.path("link")).unwrap();
        installed
    }

    pub fn put(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(Path::new(&self.0.path(name)).parent().unwrap()).unwrap();
        self.0.write(name, contents)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path(name)).unwrap()
    }

    /// Installs [`stand_in`]s for a board's firmware.
    pub fn with_firmware(self, board: &Board) -> Self {
        for firmware in board.firmware {
            let extension = board.format.prebuilt_extension();
            let name = format!("{}-{}.{extension}", board.folder, firmware.name);
            self.put(&format!("prefix/share/attnscope/firmware/{name}"), stand_in(board, firmware));
        }
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(self.0.path("link"));
        command.args(args).current_dir(self.0.path("")).env_clear();
        command.env("PATH", self.0.path("tools")).env("HF_HUB_OFFLINE", "1");
        command
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        finish(&mut self.command(args), b"")
    }
}

/// Prebuilt firmware whose only code is its mark.
fn stand_in(board: &Board, firmware: &Firmware) -> Vec<u8> {
    let mark = board.mark(firmware).0;
    if board.format == Format::Espressif {
        return mark.to_vec();
    }
    let header = [
        0x464c_457f,
        0x01_0101,
        0,
        0,
        40 << 16 | 2,
        1,
        board.origin,
        52,
        0,
        0,
        32 << 16 | 52,
        1,
        0,
    ];
    let segment = [1, 84, board.origin, board.origin, 32, 32, 5, 4];
    header.into_iter().chain(segment).flat_map(u32::to_le_bytes).chain(mark).collect()
}

const PACK: [&str; 7] = ["pack", "--model", "builtin", "--board", "pico", "-o", "a.uf2"];

#[test]
fn without_installed_firmware_it_builds_in_a_checkout_that_it_is_led_to() {
    let installed = Installed::new();
    installed.run(&PACK).fails(1, &["firmware/pico-all.elf", "no checkout", "ATTNSCOPE_CHECKOUT"]);
    let cargo = installed.put("tools/cargo", "#!/bin/sh\necho \"cargo $* in $PWD\" >&2\nexit 1\n");
    fs::set_permissions(cargo, fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["here", "installed from", "named"] {
        installed.put(&format!("{name}/firmware-demo/boards/table/Cargo.toml"), "");
        installed.put(&format!("{name}/firmware-demo/boards/pico/Cargo.toml"), "");
    }
    let builds_in = |name: &str, named: &str| {
        let mut pack = installed.command(&PACK);
        pack.current_dir(installed.0.path("here/firmware-demo")).env("ATTNSCOPE_CHECKOUT", named);
        let folder = format!("/{name}/firmware-demo/boards/pico");
        finish(&mut pack, b"").fails(1, &["--features all", &folder, "did not build"]);
    };
    builds_in("here", "");
    let source = installed.0.path("installed%20from/tui");
    let record = format!(r#"{{"installs": {{"attnscope 0.1.0 (path+file://{source})": {{}}}}}}"#);
    installed.put("prefix/.crates2.json", record);
    builds_in("installed from", "");
    builds_in("named", "../../named");
}

#[test]
fn firmware_of_another_version_is_refused() {
    let installed = Installed::new();
    let older = Firmware { flash: 4096, ..PICO.firmware[0] };
    installed.put("prefix/share/attnscope/firmware/pico-all.elf", stand_in(&PICO, &older));
    installed.run(&PACK).fails(1, &["pico-all.elf", "another version"]);
}

#[test]
fn the_c_library_is_unpacked_beside_the_users_files_and_never_over_them() {
    let installed = Installed::new();
    let mut in_checkout = installed.command(&["bundle", "out"]);
    finish(in_checkout.current_dir(fixtures()), b"").fails(1, &["kernel/c/bundle out"]);

    installed.put("prefix/share/attnscope/c/CMakeLists.txt", "ours");
    installed.put("prefix/share/attnscope/c/lib/m0/libattnscope.a", "archive");
    installed.put("project/main.c", "theirs");
    for _ in 0..2 {
        assert!(installed.run(&["bundle", "project"]).ok().contains("README.md"));
    }
    assert_eq!(installed.read("project/lib/m0/libattnscope.a"), b"archive");

    installed.put("other/lib/m0/libattnscope.a", "theirs");
    installed.run(&["bundle", "other"]).fails(1, &["libattnscope.a exists", "--force"]);
    assert!(!Path::new(&installed.0.path("other/CMakeLists.txt")).exists());
    assert_eq!(installed.read("other/lib/m0/libattnscope.a"), b"theirs");
    installed.run(&["bundle", "other", "--force"]).ok();
    assert_eq!(installed.read("other/lib/m0/libattnscope.a"), b"archive");
    installed.run(&["bundle", "project/main.c"]).fails(1, &["main.c is not a folder"]);
    assert_eq!(installed.read("project/main.c"), b"theirs");
}
