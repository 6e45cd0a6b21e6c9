//! The inputs of a command, and what is in them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use gantry_target::Model;

use crate::passes::Side;
use crate::{Personality, preprocessed};

/// A file to compile.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Source {
    pub path: PathBuf,
    /// The `-x` in force, if any.
    pub forced_language: Option<String>,
    pub language: Language,
    /// If this is what `-E` makes of an offloading source, the sides in it.
    pub sides: Vec<Side>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    /// C, C++ and their kin, in which OpenMP can offload.
    C,
    /// A language of one model's own.
    Gpu(Model),
    /// Assembly or IR, which holds device code if an offloading compile wrote it.
    Compiled,
    /// Clang hands it to gcc, for the host alone.
    Fortran,
    /// Something that gives no object.
    Header,
}

impl Source {
    /// The source that `path` is, or `None` if it is for the linker.
    pub fn classify(path: &Path, forced: Option<&str>) -> Option<Self> {
        let language = match forced {
            Some("cuda" | "cu" | "cuda-cpp-output") => Language::Gpu(Model::Cuda),
            Some("hip" | "hip-cpp-output") => Language::Gpu(Model::Hip),
            Some("assembler" | "assembler-with-cpp" | "ir") => Language::Compiled,
            Some("f95" | "f95-cpp-input") => Language::Fortran,
            Some(name) if name.ends_with("-header") => Language::Header,
            Some(_) => Language::C,
            None => match path.extension().and_then(OsStr::to_str)? {
                "cu" | "cui" => Language::Gpu(Model::Cuda),
                "hip" | "hipi" => Language::Gpu(Model::Hip),
                "c" | "C" | "cc" | "CC" | "cp" | "cpp" | "CPP" | "cxx" | "CXX" | "c++" | "C++"
                | "i" | "ii" => Language::C,
                "m" | "M" | "mm" | "mi" | "mii" | "cppm" | "ccm" | "cxxm" | "c++m" | "pcm"
                | "cl" => Language::C,
                "s" | "S" | "sx" | "asm" | "ll" | "bc" => Language::Compiled,
                "f" | "F" | "for" | "FOR" | "fpp" | "FPP" | "f90" | "F90" | "f95" | "F95"
                | "f03" | "F03" | "f08" | "F08" => Language::Fortran,
                "h" | "H" | "hh" | "hpp" | "hxx" => Language::Header,
                _ => return None,
            },
        };
        let sides = preprocessed::sides_in(path);
        let language = match sides.iter().filter_map(Side::model).find(|&it| it != Model::OpenMp) {
            Some(model) => Language::Gpu(model),
            None => language,
        };
        let forced_language = forced.map(str::to_owned);
        Some(Self { path: path.to_owned(), forced_language, language, sides })
    }

    /// Whether compiling this with no offloading option could still give an object with device code.
    pub fn may_hold_device_code(&self) -> bool {
        let has_it = |text: Vec<u8>| memchr::memmem::find(&text, b"offload").is_some();
        self.language == Language::Compiled
            && self.path.is_file()
            && std::fs::read(&self.path).is_ok_and(has_it)
    }

    /// Whether the file's own text has a `target` construct of OpenMP.
    pub fn has_target_directive(&self) -> bool {
        let has_it = |text: Vec<u8>| text.split(|&byte| byte == b'\n').any(is_target_directive);
        self.path.is_file() && std::fs::read(&self.path).is_ok_and(has_it)
    }

    /// Whether it is C++ or CUDA by its name, but includes HIP's runtime before any condition.
    /// HIP's programs are often so named, since hipcc takes both for HIP.
    pub fn is_hip_by_its_text(&self) -> bool {
        let has_it = |text: Vec<u8>| {
            let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
            let mut includes = lines
                .take_while(|it| !it.starts_with(b"#if"))
                .filter(|it| it.starts_with(b"#include"));
            includes.any(|it| memchr::memmem::find(it, b"hip/hip_runtime.h").is_some())
        };
        matches!(self.language, Language::C | Language::Gpu(Model::Cuda))
            && !self.is_named_as_c()
            && self.path.is_file()
            && std::fs::read(&self.path).is_ok_and(has_it)
    }

    /// Whether it gives a precompiled header, and so nothing to link.
    pub fn is_header(&self) -> bool {
        self.language == Language::Header
    }

    /// Whether it is CUDA or HIP.
    pub fn is_for_gpu(&self) -> bool {
        matches!(self.language, Language::Gpu(_))
    }

    /// Whether it is C by its name, and no `-x` says anything.
    pub fn is_named_as_c(&self) -> bool {
        self.forced_language.is_none() && self.path.extension().is_some_and(|it| it == "c")
    }

    /// Whether it is compiled as C, be it preprocessed or not.
    pub fn is_c(&self, personality: Personality) -> bool {
        match &self.forced_language {
            Some(name) => ["c", "cpp-output", "c-cpp-output"].contains(&name.as_str()),
            None => {
                personality == Personality::C
                    && self.path.extension().is_some_and(|it| it == "c" || it == "i")
            }
        }
    }

    /// Whether it is a unit of a C++ module.
    pub fn is_module(&self) -> bool {
        let extension = self.path.extension().unwrap_or_default();
        match &self.forced_language {
            Some(name) => name.contains("module"),
            None => ["cppm", "ccm", "cxxm", "c++m", "pcm"].iter().any(|it| extension == *it),
        }
    }

    /// Whether it can be read only once, as a pipe can.
    pub fn is_stream(&self) -> bool {
        self.path == Path::new("-")
            || self.path.starts_with("/dev/stdin")
            || self.path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
    }

    /// The name that clang derives this source's outputs from.
    pub fn stem(&self) -> &OsStr {
        self.path.file_stem().unwrap_or_default()
    }
}

pub(crate) fn is_target_directive(line: &[u8]) -> bool {
    let words = line.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut words = words.skip_while(|&word| word != b"omp");
    line.trim_ascii_start().starts_with(b"#") && words.any(|word| word == b"target")
}
