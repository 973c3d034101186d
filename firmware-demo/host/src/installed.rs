//! The files that were installed with this program, in `share/attnscope` beside its own folder.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// This program, after following any links to it.
pub(crate) fn program() -> Option<PathBuf> {
    let real = fs::canonicalize(env::current_exe().ok()?).ok()?;
    // Windows gives a form of path that Node.js and cargo stumble over.
    let plain = real.to_str().and_then(|path| path.strip_prefix(r"\\?\"));
    Some(plain.filter(|path| path.get(1..2) == Some(":")).map_or(real.clone(), PathBuf::from))
}

/// One of those files or folders, if it is there.
pub(crate) fn find(name: &str) -> Option<PathBuf> {
    beside(&program()?, name)
}

fn beside(program: &Path, name: &str) -> Option<PathBuf> {
    let folder = program.parent()?;
    // On Windows, `pip install --user` puts programs in Python\Python313\Scripts, and data in Python.
    let levels = if folder.ends_with("Scripts") { 2 } else { 1 };
    let prefixes = folder.ancestors().skip(1).take(levels);
    prefixes.map(|prefix| prefix.join("share").join("attnscope").join(name)).find(|it| it.exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_found_where_pip_puts_them_and_no_further_away() {
        let prefix = tempfile::tempdir().unwrap();
        let c = prefix.path().join("share/attnscope/c");
        fs::create_dir_all(&c).unwrap();
        let found = |program: &str, name| beside(&prefix.path().join(program), name);
        for program in ["bin/attnscope", "Scripts/attnscope.exe", "Python313/Scripts/attnscope.exe"]
        {
            assert_eq!(found(program, "c"), Some(c.clone()), "{program}");
            assert_eq!(found(program, "firmware"), None);
        }
        assert_eq!(found("other/bin/attnscope", "c"), None);
    }
}
