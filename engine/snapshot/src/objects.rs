//! Content, as the loose objects of a bare git repository.
//!
//! They are written without starting git, which would cost more than the rest of a call.

use std::io;
use std::path::PathBuf;

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use sha1::{Digest, Sha1};
use tg_base::file::{self, Access};

use crate::store::Store;

/// The id of the blob with no bytes.
pub const EMPTY: &str = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
/// The level of compression.
const FASTEST: u8 = 1;

fn header(bytes: &[u8]) -> String {
    format!("blob {}\0", bytes.len())
}

/// The id that git gives these bytes.
pub fn id_of(bytes: &[u8]) -> String {
    tg_base::text::hex(&Sha1::new().chain_update(header(bytes)).chain_update(bytes).finalize())
}

impl Store {
    fn object(&self, id: &str) -> PathBuf {
        let (folder, name) = id.split_at_checked(2).unwrap_or_default();
        self.folder.join("objects").join(folder).join(name)
    }

    /// A power cut can leave an object empty, and it is then written again.
    pub fn has(&self, id: &str) -> bool {
        self.object(id).metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
    }

    /// Keeps `bytes` under `id`, unless they are there.
    pub fn put(&self, id: &str, bytes: &[u8]) -> io::Result<()> {
        if self.has(id) {
            return Ok(());
        }
        let packed = compress_to_vec_zlib(&[header(bytes).as_bytes(), bytes].concat(), FASTEST);
        self.count(packed.len());
        file::replace(self.object(id), &packed, Access::Private)
    }

    pub fn get(&self, id: &str) -> io::Result<Vec<u8>> {
        let lost = || io::Error::other("its kept copy is missing or damaged");
        let packed = std::fs::read(self.object(id)).map_err(|_| lost())?;
        let mut bytes = decompress_to_vec_zlib(&packed).map_err(|_| lost())?;
        let end = bytes.iter().position(|byte| *byte == 0).ok_or_else(lost)?;
        let content = bytes.split_off(end + 1);
        if bytes == header(&content).as_bytes() { Ok(content) } else { Err(lost()) }
    }
}
