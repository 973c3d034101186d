//! An `.npz` file: a zip archive with an `.npy` file for each array.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result, bail};
use flate2::read::DeflateDecoder;
use rawzip::{
    CompressionMethod, FileReader, RECOMMENDED_BUFFER_SIZE, ZipArchive, ZipArchiveEntryWayfinder,
};

/// What `np.savez` or `np.savez_compressed` wrote.
pub struct Archive {
    zip: ZipArchive<FileReader>,
    names: Vec<String>,
    places: Vec<(ZipArchiveEntryWayfinder, CompressionMethod)>,
}

impl Archive {
    /// Reads the list of arrays, and none of them.
    pub fn new(file: File) -> Result<Self> {
        let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
        let zip = ZipArchive::from_file(file, &mut buffer)
            .context("the archive is damaged or cut short")?;
        let (mut names, mut places) = (Vec::new(), Vec::new());
        let mut entries = zip.entries(&mut buffer);
        while let Some(entry) = entries.next_entry()? {
            let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
            names.push(name.strip_suffix(".npy").unwrap_or(&name).to_owned());
            places.push((entry.wayfinder(), entry.compression_method()));
        }
        Ok(Self { zip, names, places })
    }

    /// The arrays' names, in the order that they were saved.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether it is the zip archive that `torch.save` writes, which holds a pickle.
    pub fn is_pickle(&self) -> bool {
        self.names.iter().any(|name| name.ends_with(".pkl"))
    }

    /// An array's `.npy` file, if there is one. Reading its last byte checks its checksum.
    pub fn open(&self, name: &str) -> Result<Option<impl Read + use<'_>>> {
        let Some(index) = self.names.iter().position(|known| known == name) else {
            return Ok(None);
        };
        let (place, method) = self.places[index];
        let entry = self.zip.get_entry(place)?;
        let bytes: Box<dyn Read> = match method {
            CompressionMethod::STORE => Box::new(entry.reader()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.reader())),
            _ => bail!("it is not compressed as np.savez_compressed does"),
        };
        Ok(Some(entry.verifying_reader(bytes)))
    }
}
