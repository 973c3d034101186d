//! Migrates a network's image from version 2.

pub(crate) fn network(_: &[u8]) -> anyhow::Result<(Vec<u8>, u32)> {
    anyhow::bail!("version 2 is not read yet")
}
