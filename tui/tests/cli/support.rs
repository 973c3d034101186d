//! Runs the binary, and reads what it wrote.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use attnscope_engine::tensors::{self, Tensor, TensorFile};
use serde_json::Value;

/// The folder of tiny models and expected values.
pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests").join("fixtures")
}

/// The binary with `args`, in [`fixtures`], kept from the network and the user's cache.
pub fn command(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_attnscope"));
    command.args(args).current_dir(fixtures());
    command.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", fixtures().join("no-cache"));
    command
}

/// How a run ended.
#[derive(Debug)]
pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs [`command`] with nothing on its standard input.
pub fn run(args: &[&str]) -> Finished {
    finish(&mut command(args), b"")
}

/// Runs `command` to its end, with `input` on its standard input.
pub fn finish(command: &mut Command, input: &[u8]) -> Finished {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    // The program may refuse its input before it has read all of it.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    Finished { status: output.status.code(), stdout, stderr }
}

impl Finished {
    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// The same, as JSON.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Fails unless the run ended with `status` and one message that has all of `phrases`.
    #[track_caller]
    pub fn fails(self, status: i32, phrases: &[&str]) {
        assert_eq!((self.status, &*self.stdout), (Some(status), ""), "{}", self.stderr);
        assert_eq!(self.stderr.matches("error:").count(), 1, "{}", self.stderr);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in {}", self.stderr);
        }
    }
}

/// A folder that is deleted after the test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Scratch(tempfile::tempdir().unwrap())
    }

    /// A path inside it, as an argument.
    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// Writes a file, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// Copies one of the tiny models to the folder `name`, and returns its path.
    pub fn model(&self, model: &str, name: &str) -> String {
        std::fs::create_dir_all(self.path(name)).unwrap();
        for file in std::fs::read_dir(fixtures().join(model)).unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), Path::new(&self.path(name)).join(file.file_name())).unwrap();
        }
        self.path(name)
    }
}

/// Saves a copy of a file as `name`, with its tensors changed.
pub fn altered(
    scratch: &Scratch,
    name: &str,
    original: &str,
    change: impl FnOnce(&mut Vec<(String, Tensor)>),
) -> String {
    let file = TensorFile::open(&fixtures().join(original)).unwrap();
    let read = |name: String| (name.clone(), file.require(&name).unwrap());
    let mut all: Vec<_> = file.names().into_iter().map(read).collect();
    change(&mut all);
    let mut bytes = Vec::new();
    let entries: Vec<_> = all.iter().map(|(name, tensor)| (&name[..], tensor)).collect();
    tensors::write(&mut bytes, &entries, &[]).unwrap();
    scratch.write(name, bytes)
}

pub fn entry<'a>(all: &'a mut [(String, Tensor)], wanted: &str) -> &'a mut Tensor {
    &mut all.iter_mut().find(|(name, _)| name == wanted).unwrap().1
}

/// Fails unless `found` has all that `expected` has, with every number within `tolerance`.
#[track_caller]
pub fn assert_close(found: &Value, expected: &Value, tolerance: f64, place: &str) {
    match expected {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert_close(&found[key], value, tolerance, &format!("{place}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "the length of {place}");
            for (index, item) in items.iter().enumerate() {
                assert_close(&found[index], item, tolerance, &format!("{place}[{index}]"));
            }
        }
        Value::Number(number) => {
            let error = (found.as_f64().unwrap_or(f64::NAN) - number.as_f64().unwrap()).abs();
            assert!(error <= tolerance, "{place} is {found}, not {number}");
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

/// What the script of the exported page at `path` reads.
pub fn page_data(path: &str) -> Value {
    let html = std::fs::read_to_string(path).unwrap();
    let (_, data) = html.split_once(r#"<script type="application/json">"#).unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

/// How an `.npy` file starts, if its elements are `descr`.
pub fn npy_header(descr: &str, shape: &[usize]) -> Vec<u8> {
    let shape: String = shape.iter().map(|size| format!("{size},")).collect();
    let python = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}\n");
    [&b"\x93NUMPY\x01\0"[..], &(python.len() as u16).to_le_bytes(), python.as_bytes()].concat()
}
