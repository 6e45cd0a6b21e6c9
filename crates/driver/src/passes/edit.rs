//! Reading and changing the commands that clang has planned.
//!
//! A `clang -cc1` line has one action, and ends in `-x LANGUAGE INPUT`.

use std::ffi::{OsStr, OsString};

use gantry_cmdline::OsStrExt;
use gantry_jobs::Command;

/// Gives a host pass the offload binaries to embed.
pub(crate) const EMBED: &str = "-fembed-offload-object=";
/// Gives a host pass a finished fatbin or bundle to register.
pub(crate) const GPU_BINARY: &str = "-fcuda-include-gpubinary";
/// Gives a device pass of OpenMP the host's list of regions.
pub(crate) const HOST_IR: &str = "-fopenmp-host-ir-file-path";

const ACTIONS: [&str; 7] =
    ["-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm", "-E", "-Eonly", "-fsyntax-only"];

pub(crate) trait Edit {
    fn has(&self, flag: &str) -> bool;
    /// What follows each `option`, or is joined to it if it ends in `=`.
    fn values<'c>(&'c self, option: &'c str) -> impl Iterator<Item = &'c OsStr>;
    fn value<'c>(&'c self, option: &'c str) -> Option<&'c OsStr> {
        self.values(option).last()
    }
    /// Gives `option` this value and no other.
    fn set_value(&mut self, option: &str, value: impl AsRef<OsStr>);
    /// Removes each `option` with its value, and returns those words.
    fn take(&mut self, option: &str) -> Vec<OsString>;
    fn strip(&mut self, options: &[&str]) {
        options.iter().for_each(|option| drop(self.take(option)));
    }
    fn remove(&mut self, flags: &[&str]);
    /// Adds options to a `-cc1` line, after the others.
    fn add(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>);
    fn action(&self) -> &'static str;
    fn set_action(&mut self, action: &str);
    fn language(&self) -> &OsStr;
    fn input(&self) -> &OsStr;
    fn set_input(&mut self, language: impl AsRef<OsStr>, input: impl AsRef<OsStr>);
}

impl Edit for Command {
    fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    fn values<'c>(&'c self, option: &'c str) -> impl Iterator<Item = &'c OsStr> {
        self.args.iter().enumerate().filter_map(move |(at, arg)| match option.ends_with('=') {
            true => arg.without_prefix(option),
            false => self.args.get(at + 1).filter(|_| arg == option).map(AsRef::as_ref),
        })
    }

    fn set_value(&mut self, option: &str, value: impl AsRef<OsStr>) {
        self.take(option);
        match option.ends_with('=') {
            true => self.add([gantry_cmdline::concat(option, value)]),
            false => self.add([option.as_ref(), value.as_ref()]),
        }
    }

    fn take(&mut self, option: &str) -> Vec<OsString> {
        let mut is_value = false;
        let is_taken = |arg: &mut OsString| match option.ends_with('=') {
            true => arg.without_prefix(option).is_some(),
            false => {
                let was_value = is_value;
                is_value = !was_value && arg == option;
                was_value || is_value
            }
        };
        self.args.extract_if(.., is_taken).collect()
    }

    fn remove(&mut self, flags: &[&str]) {
        self.args.retain(|arg| flags.iter().all(|flag| arg != flag));
    }

    fn add(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        let at = self.args.len() - if self.has("-cc1") { 3 } else { 0 };
        self.args.splice(at..at, words.into_iter().map(|word| word.as_ref().to_owned()));
    }

    fn action(&self) -> &'static str {
        let known = |arg: &OsString| ACTIONS.into_iter().find(|action| arg == action);
        self.args.iter().rev().find_map(known).unwrap_or_default()
    }

    fn set_action(&mut self, action: &str) {
        self.remove(&ACTIONS);
        self.add([action]);
    }

    fn language(&self) -> &OsStr {
        self.args.iter().nth_back(1).map_or(OsStr::new(""), AsRef::as_ref)
    }

    fn input(&self) -> &OsStr {
        self.args.last().map_or(OsStr::new(""), AsRef::as_ref)
    }

    fn set_input(&mut self, language: impl AsRef<OsStr>, input: impl AsRef<OsStr>) {
        self.args.truncate(self.args.len().saturating_sub(2));
        self.arg(language).arg(input);
        self.stdin = None;
    }
}
