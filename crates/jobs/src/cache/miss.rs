//! A job that was not in the cache: keeping its result if that is safe, and saying why it missed.

use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use aho_corasick::AhoCorasick;
use blake3::Hash;

use super::headers::{describe_headers, header_holding, headers_read, links_among, loose_of};
use super::recipe::{self, Ingredient, Recipe, difference};
use super::{Store, Work};
use crate::stamp::Changes;
use crate::{Report, record};

/// A result is held in memory on its way back, so there is a limit to one.
const LARGEST_RESULT: u64 = 512 << 20;

pub(crate) struct Miss<'c> {
    pub(super) store: &'c Store,
    pub(super) recipe: Recipe,
    /// Why a result that was found is no good.
    pub(super) objection: Option<String>,
    pub(super) start: SystemTime,
}

/// What a job leaves for the store. It holds the job's outputs open, so later jobs need not wait for
/// it to be written before they remove those.
pub(crate) struct Deposit<'c> {
    pub(super) store: &'c Store,
    pub(super) records: Vec<Record>,
}

pub(super) struct Record {
    pub key: Hash,
    pub fields: Vec<Vec<u8>>,
    /// Their contents are the last fields.
    pub files: Vec<File>,
}

impl<'c> Miss<'c> {
    /// The result of a job that has succeeded, if that is safe to keep, and a note for `--explain`.
    pub(crate) fn deposit(&self, work: &Work, report: &Report) -> Option<Deposit<'c>> {
        let mut records = Vec::new();
        let (headers, doubt) = match self.headers(work) {
            Ok(headers) => (headers, self.doubt(work, report)),
            Err(doubt) => (Vec::new(), Some(doubt)),
        };
        let (paths, mut headers): (Vec<_>, Vec<_>) = headers.into_iter().unzip();
        headers.extend(links_among(&paths));
        if doubt.is_none() {
            let fields =
                vec![loose_of(work).to_vec(), report.stdout.clone(), report.stderr.clone()];
            let files =
                work.outputs.iter().map(|path| File::open(path).ok()).collect::<Option<_>>()?;
            let mut key = self.recipe.key();
            if work.reuse.headers.is_some() {
                let names = paths.iter().map(|path: &PathBuf| path.as_os_str().as_encoded_bytes());
                let fields = names.map(<[u8]>::to_vec).collect();
                records.push(Record { key, fields, files: Vec::new() });
                key = recipe::key(&key, &headers);
            }
            records.push(Record { key, fields, files });
        }

        let ingredients = self.recipe.ingredients.iter().chain(&headers);
        let lines = ingredients.map(|(name, state)| [state.as_bytes(), name.as_bytes()].concat());
        let note: Vec<_> =
            [doubt.unwrap_or_default().into_bytes()].into_iter().chain(lines).collect();
        records.push(Record { key: note_key(work), fields: note, files: Vec::new() });
        Some(Deposit { store: self.store, records })
    }

    /// The headers that the job has read, as it saw them. The error is why not all that it has read
    /// is known.
    fn headers(&self, work: &Work) -> Result<Vec<(PathBuf, Ingredient)>, String> {
        let taboos = AhoCorasick::new(&work.reuse.taboos).map_err(|error| error.to_string())?;
        let read = |path: &PathBuf| {
            let text =
                std::fs::read(path).map_err(|_| format!("{} was not found", path.display()))?;
            match taboos.is_match(&text) {
                true => Err("its source has the assembler read a file".to_owned()),
                false => Ok(text),
            }
        };
        let is_suspect =
            |it: &&PathBuf| !work.reuse.taboos.is_empty() && !work.reuse.libraries.contains(it);
        work.inputs.iter().filter(is_suspect).try_for_each(|path| read(path).map(drop))?;
        if work.reuse.headers.is_none() {
            return Ok(Vec::new());
        }
        let mut changes = Changes::since(self.start);
        let describe = |path: PathBuf| {
            let ingredient = header_holding(&path, Some(&read(&path)?));
            match changes.on_the_way_to(&path) {
                None => Ok((path, ingredient)),
                Some(changed) => Err(format!("{} changed while it ran", changed.display())),
            }
        };
        headers_read(work).ok_or("it listed no headers")?.into_iter().map(describe).collect()
    }

    /// Why the result is not to be kept.
    fn doubt(&self, work: &Work, report: &Report) -> Option<String> {
        let size = work.outputs.iter().filter_map(|path| path.metadata().ok()).map(|it| it.len());
        let doubt = if !self.recipe.still_holds() {
            "one of its files changed while it ran"
        } else if [&report.stdout, &report.stderr].iter().any(|it| self.recipe.has_accidents(it)) {
            "its messages named scratch files"
        } else if size.sum::<u64>() > LARGEST_RESULT.min(self.store.limit()) {
            "it was too large"
        } else {
            return None;
        };
        Some(doubt.into())
    }

    /// Why the job missed, from what was noted when it last did.
    pub(crate) fn explain(&self, work: &Work) -> String {
        let compare = |fields: &[&[u8]]| {
            let (doubt, lines) = fields.split_first()?;
            let ingredient = |line: &&[u8]| {
                let (state, name) = line.split_first_chunk()?;
                Some((String::from_utf8_lossy(name).into_owned(), Hash::from_bytes(*state)))
            };
            let before: Vec<Ingredient> = lines.iter().filter_map(ingredient).collect();
            let headers = before.iter().filter_map(|(name, _)| name.strip_prefix("header "));
            let mut now = self.recipe.ingredients.clone();
            now.extend(describe_headers(&headers.map(PathBuf::from).collect::<Vec<_>>()));
            Some(difference(&before, &now).unwrap_or_else(|| {
                match String::from_utf8_lossy(doubt) {
                    doubt if doubt.is_empty() => "its result has been trimmed or damaged".into(),
                    doubt => format!("its last result was not kept: {doubt}"),
                }
            }))
        };
        let noted = || self.store.get(&note_key(work), compare);
        self.objection.clone().or_else(noted).unwrap_or_else(|| "it has not run before".into())
    }
}

/// What makes a job "the same job" to the user, whatever its ingredients.
fn note_key(work: &Work) -> Hash {
    let directory = std::env::current_dir().unwrap_or_default();
    let output = work.outputs.first().and_then(|path| path.file_name()).unwrap_or_default();
    let words = [directory.as_os_str(), work.task.as_ref(), output].map(|it| it.as_encoded_bytes());
    blake3::hash(&record::encode(&blake3::hash(b"note"), &words))
}
