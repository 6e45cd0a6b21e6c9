//! Everything that decides a job's result. One list feeds both the key and `--explain`.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use blake3::{Hash, Hasher};
use gantry_cmdline::{OsStrExt, from_bytes};
use gantry_diag::{Context, Result, bail};
use memchr::memmem;

use super::Work;
use crate::stamp::Stamp;
use crate::{Answer, Command, Memo, Runner, record};

/// Part of every key, so that a release never reads another's results.
const FORMAT: &str = concat!("gantry result 3 ", env!("CARGO_PKG_VERSION"));

/// Longer command lines are one ingredient, and not one for each word.
const NAMED_OPTIONS: usize = 1000;

/// The variables through which a user can change what a tool is or does.
const VARIABLES: [&str; 5] =
    ["LD_LIBRARY_PATH", "LD_PRELOAD", "LD_RUN_PATH", "LDEMULATION", "SOURCE_DATE_EPOCH"];

/// A thing with a name for the user, and the hash of its state.
pub(super) type Ingredient = (String, Hash);

pub(super) struct Recipe {
    pub ingredients: Vec<Ingredient>,
    /// The files that are not ours, as they were before the job.
    watched: Vec<(PathBuf, Option<Stamp>)>,
    /// The inputs so new that a change might keep their stamps, and their contents.
    fresh: Vec<(PathBuf, Hash)>,
    /// Whether one of those that go by their stamps could yet change and keep it.
    is_unsettled: bool,
    /// The names of the job's intermediate files, which mean nothing to its result.
    accidents: AhoCorasick,
}

impl Recipe {
    pub fn of(work: &Work, runner: &Runner) -> Result<Self> {
        let (names, placeholders) = accidents(work, runner);
        // A quicker automaton takes milliseconds to build, and there is little text to search.
        let accidents = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .build(names)?;
        let (ingredients, watched, fresh) = Default::default();
        let mut recipe = Self { ingredients, watched, fresh, is_unsettled: false, accidents };
        recipe.add_command(work, &placeholders);
        for file in program_files(&work.command.program, runner)? {
            recipe.add_installed("tool", file);
        }
        let libraries = work.reuse.libraries.iter().filter(|file| !runner.is_scratch(file));
        libraries.clone().for_each(|file| recipe.add_installed("library", file.clone()));
        let libraries: HashSet<_> = libraries.collect();

        let aliases: HashMap<&Path, &str> =
            work.aliases.iter().map(|(ours, users)| (ours.as_ref(), users.as_str())).collect();
        for path in work.inputs.iter().filter(|path| !libraries.contains(path)) {
            let is_ours = runner.is_scratch(path);
            let name = path.file_name().filter(|_| is_ours).map_or(&**path, Path::new);
            let alias = aliases.get(&**path).or(aliases.get(name));
            let name = alias.map_or(name.to_string_lossy(), |&alias| alias.into());
            let is_settled = is_ours || recipe.watch(path);
            let contents = record::digest(path).context(&name)?;
            recipe.fresh.extend((!is_settled).then(|| (path.clone(), contents)));
            recipe.ingredients.push((format!("input {name}"), contents));
        }
        Ok(recipe)
    }

    fn add_command(&mut self, work: &Work, placeholders: &[String]) {
        let loose = work.reuse.headers.as_ref().and_then(|headers| headers.loose.as_ref());
        let args = work.command.args.iter().filter(|&arg| Some(arg) != loose);
        let args =
            args.map(|it| self.accidents.replace_all_bytes(it.as_encoded_bytes(), placeholders));
        let args: Vec<_> = args.collect();
        if args.len() <= NAMED_OPTIONS {
            let named = args.iter().filter(|arg| !arg.contains(&0));
            let named = named.map(|arg| format!("option {}", String::from_utf8_lossy(arg)));
            self.ingredients.extend(named.map(|name| (name, Hash::from_bytes([0; 32]))));
        }
        let line = record::encode(&blake3::hash(FORMAT.as_bytes()), &args);
        self.ingredients.push(("the command line".into(), blake3::hash(&line)));

        let inherited =
            VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        for (name, value) in inherited.chain(work.command.env.iter().cloned()) {
            let state = blake3::hash(format!("{name}={value:?}").as_bytes());
            self.ingredients.push((format!("variable {name}"), state));
        }
    }

    /// Tools and libraries are too big to read for every job, so they go by their stamps.
    fn add_installed(&mut self, kind: &str, path: PathBuf) {
        self.is_unsettled |= !self.watch(&path);
        let state = blake3::hash(format!("{:?}", self.watched.last()).as_bytes());
        self.ingredients.push((format!("{kind} {}", path.display()), state));
    }

    /// Notes the file's stamp, and returns whether every change from now on will alter that.
    fn watch(&mut self, path: &Path) -> bool {
        let (now, stamp) = (SystemTime::now(), Stamp::of(path));
        self.watched.push((path.to_owned(), stamp));
        stamp.is_none_or(|stamp| stamp.predates(now))
    }

    pub fn key(&self) -> Hash {
        key(&Hash::from_bytes([0; 32]), &self.ingredients)
    }

    /// Whether the job surely saw the files that the key describes.
    pub fn still_holds(&self) -> bool {
        !self.is_unsettled
            && self.watched.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
            && self.fresh.iter().all(|(path, old)| record::digest(path).is_ok_and(|it| it == *old))
    }

    /// Whether `text` names a file that will have another name next time.
    pub fn has_accidents(&self, text: &[u8]) -> bool {
        self.accidents.is_match(text)
    }
}

/// The key for `ingredients` added to those of `base`.
pub(super) fn key(base: &Hash, ingredients: &[Ingredient]) -> Hash {
    let mut key = Hasher::new_derive_key(FORMAT);
    key.update(base.as_bytes());
    ingredients.iter().fold(&mut key, |key, (_, state)| key.update(state.as_bytes())).finalize()
}

/// Each spelling of an intermediate file of the job, and what stands for it in the key.
fn accidents(work: &Work, runner: &Runner) -> (Vec<Vec<u8>>, Vec<String>) {
    let mut pairs = Vec::new();
    for (index, path) in work.inputs.iter().chain(work.outputs).enumerate() {
        if !runner.is_scratch(path) {
            continue;
        }
        let mut spellings = vec![path.as_os_str()];
        if work.command.directory.is_some() {
            // A tool may be told only what its outputs' names start with.
            let stem = path.file_stem().filter(|_| index >= work.inputs.len());
            spellings.extend(path.file_name().into_iter().chain(stem));
        }
        for (form, spelling) in spellings.into_iter().enumerate() {
            pairs.push((spelling.as_encoded_bytes().to_vec(), format!("\0{index}.{form}\0")));
        }
    }
    pairs.into_iter().unzip()
}

/// The program, and the shared libraries in which most of an LLVM tool is.
fn program_files(program: &Path, runner: &Runner) -> Result<Vec<PathBuf>> {
    let mut question = vec![OsString::from("libraries of"), program.into()];
    question.extend(VARIABLES.map(|name| std::env::var_os(name).unwrap_or_default()));
    let text = Memo::new(crate::cache_directory().as_deref()).recall(&question, || {
        // With this variable the loader lists them, and does not run the program.
        let mut command = Command::new(program);
        command.arg("--version").env.push(("LD_TRACE_LOADED_OBJECTS", "1".into()));
        let report = runner.ask(&command)?;
        if report.status.code().is_none() {
            bail!("the list of its tool's libraries was cut short ({})", report.status);
        }
        let mut seen = HashSet::new();
        let paths = report.stdout.split(|&byte| byte == b'\n').filter_map(loaded_path);
        let paths: Vec<&[u8]> = paths.filter(|&path| seen.insert(path)).collect();
        let mut depends_on = vec![program.to_owned(), "/etc/ld.so.cache".into()];
        depends_on.extend(paths.iter().map(|path| from_bytes(path).into()));
        depends_on.extend(std::env::split_paths(&question[2]));
        Ok(Answer { text: paths.join(&b'\n'), depends_on })
    })?;
    if !program.is_file() {
        bail!("its tool is not a file");
    }
    let text = from_bytes(&text);
    let libraries = text.split_at_each(b'\n').filter(|path| !path.is_empty()).map(PathBuf::from);
    Ok([program.to_owned()].into_iter().chain(libraries).collect())
}

/// The path in one of the loader's lines: `libm.so.6 => /lib/libm.so.6 (0x7f00)`.
fn loaded_path(line: &[u8]) -> Option<&[u8]> {
    line.get(memmem::find(line, b" => ")? + " => ".len()..memmem::rfind(line, b" (")?)
}

/// How `now` differs from `before`, in a few words. `None` if it does not.
pub(super) fn difference(before: &[Ingredient], now: &[Ingredient]) -> Option<String> {
    const SHOWN: usize = 3;
    fn names(list: &[Ingredient]) -> HashSet<&str> {
        list.iter().map(|(name, _)| name.as_str()).collect()
    }
    let (old_names, new_names, old) = (names(before), names(now), HashSet::<_>::from_iter(before));
    let arrived = now.iter().filter(|it| !old.contains(it)).map(|(name, _)| {
        format!("{name} {}", if old_names.contains(&**name) { "has changed" } else { "is new" })
    });
    let gone = before.iter().filter(|(name, _)| !new_names.contains(&**name));
    let mut changes: Vec<_> =
        arrived.chain(gone.map(|(name, _)| format!("{name} is gone"))).collect();
    if changes.iter().any(|change| change.starts_with("option ")) {
        changes.retain(|change| !change.starts_with("the command line"));
    }
    changes.dedup();
    let more = changes.len().saturating_sub(SHOWN);
    changes.truncate(SHOWN);
    changes.extend((more > 0).then(|| format!("and {more} more")));
    (!changes.is_empty()).then(|| changes.join("; "))
}
