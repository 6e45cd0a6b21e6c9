//! Lists of byte strings, stored so that a damaged or misplaced one is never taken for good.
//!
//! A record is a seal, then each field after its length. The seal is a hash of the fields and of a
//! key that the reader must know.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use blake3::{Hash, Hasher, OUT_LEN};

pub(crate) fn encode(key: &Hash, fields: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut record = io::Cursor::new(Vec::new());
    write(key, fields, &[], &mut record).expect("memory takes any write");
    record.into_inner()
}

/// Writes the record whose last fields are the contents of `files`, without holding those in memory.
pub(crate) fn write(
    key: &Hash,
    fields: &[impl AsRef<[u8]>],
    files: &[File],
    mut out: impl Write + Seek,
) -> io::Result<()> {
    out.write_all(&[0; OUT_LEN])?;
    let sealing = Sealing { hasher: Hasher::new_keyed(key.as_bytes()), out };
    let mut body = BufWriter::with_capacity(1 << 16, sealing);
    for field in fields.iter().map(AsRef::as_ref) {
        body.write_all(&(field.len() as u64).to_le_bytes())?;
        body.write_all(field)?;
    }
    for file in files {
        let length = file.metadata()?.len();
        body.write_all(&length.to_le_bytes())?;
        if io::copy(&mut file.take(length), &mut body)? != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let Sealing { hasher, mut out } = body.into_inner()?;
    out.rewind()?;
    out.write_all(hasher.finalize().as_bytes())
}

/// How many bytes a record takes whose fields have these lengths.
pub(crate) fn size(lengths: impl Iterator<Item = u64>) -> u64 {
    lengths.fold(OUT_LEN as u64, |sum, length| sum + size_of::<u64>() as u64 + length)
}

/// Hashes what passes through it.
struct Sealing<W> {
    hasher: Hasher,
    out: W,
}

impl<W: Write> Write for Sealing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| _ = self.hasher.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub(crate) fn decode<'r>(key: &Hash, record: &'r [u8]) -> Option<Vec<&'r [u8]>> {
    let (stored, mut rest) = record.split_at_checked(OUT_LEN)?;
    (Hasher::new_keyed(key.as_bytes()).update(rest).finalize() == *stored).then_some(())?;
    let mut fields = Vec::new();
    while let Some((length, tail)) = rest.split_first_chunk() {
        let (field, tail) = tail.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        fields.push(field);
        rest = tail;
    }
    Some(fields)
}

/// The hash of a file's contents.
pub(crate) fn digest(path: &std::path::Path) -> io::Result<Hash> {
    Ok(Hasher::new().update_reader(File::open(path)?)?.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_a_field_like_any_other() {
        let (key, long) = (blake3::hash(b"key"), vec![7; 200_000]);
        let files = [&long[..], b""].map(|contents| {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(contents).and_then(|()| file.rewind()).map(|()| file).unwrap()
        });
        let mut record = io::Cursor::new(Vec::new());
        write(&key, &[b"one"], &files, &mut record).unwrap();
        assert_eq!(decode(&key, record.get_ref()).unwrap(), [&b"one"[..], &long, b""]);
        assert_eq!(size([3, 200_000, 0].into_iter()), record.get_ref().len() as u64);
    }

    #[test]
    fn only_the_whole_record_under_its_own_key_is_read() {
        let (key, fields) = (blake3::hash(b"key"), [&b"one"[..], b"", b"three"]);
        let record = encode(&key, &fields);
        assert_eq!(decode(&key, &record).unwrap(), fields);
        assert_eq!(decode(&blake3::hash(b"other"), &record), None);
        for at in 0..record.len() {
            let mut damaged = record.clone();
            damaged[at] ^= 1;
            assert_eq!((decode(&key, &damaged), decode(&key, &record[..at])), (None, None));
        }
    }
}
