//! The dynamic loader.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

/// A program or shared library in this process.
#[derive(Debug, Clone, Default)]
pub struct LoadedObject {
    /// The path by which it was loaded. The program's own is empty.
    pub spelling: CString,
    /// From its first segment to its last.
    pub range: Range<usize>,
    /// Whether it is the program.
    pub is_program: bool,
}

impl LoadedObject {
    /// All of them, the program first.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for_each_object(&mut |path, segments| {
            let whole = segments.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            let (spelling, range) = (path.to_owned(), whole.unwrap_or_default());
            all.push(Self { spelling, range, is_program: all.is_empty() });
        });
        all
    }

    /// The one that holds `address`.
    pub fn containing(address: usize) -> Option<Self> {
        Self::all().into_iter().find(|object| object.range.contains(&address))
    }

    /// Its spelling, as a path.
    pub fn path(&self) -> &Path {
        OsStr::from_bytes(self.spelling.to_bytes()).as_ref()
    }

    /// The last part of that, to compare with the names of known libraries.
    pub fn name(&self) -> &str {
        self.path().file_name().and_then(OsStr::to_str).unwrap_or_default()
    }
}

/// The end of the loaded segment that holds `address`. All the bytes up to there are mapped.
pub fn end_of_segment(address: usize) -> Option<usize> {
    let mut end = None;
    for_each_object(&mut |_, segments| {
        segments.filter(|it| it.contains(&address)).for_each(|it| end = Some(it.end));
    });
    end
}

type Visitor<'v> = &'v mut dyn FnMut(&CStr, &mut dyn Iterator<Item = Range<usize>>);

/// Gives `visit` the path and the segments of the program, and then of each library.
fn for_each_object(mut visit: Visitor) {
    unsafe extern "C" fn pass(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object that stays loaded during the call, and passes on
        // the visitor below.
        let (base, headers, path, visit) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info.dlpi_addr, headers, CStr::from_ptr(info.dlpi_name), &mut *visit.cast::<Visitor>())
        };
        let mut segments = headers.iter().filter(|it| it.p_type == libc::PT_LOAD).map(|it| {
            let start = base.wrapping_add(it.p_vaddr) as usize;
            start..start + it.p_memsz as usize
        });
        visit(path, &mut segments);
        0
    }
    // SAFETY: `pass` takes what it is given for the visitor that it is.
    unsafe { libc::dl_iterate_phdr(Some(pass), (&raw mut visit).cast()) };
}

/// One reference to a shared library, which is unloaded with the last.
#[derive(Debug)]
pub struct SharedLibrary(NonNull<c_void>);

// SAFETY: the loader's handles belong to no thread.
unsafe impl Send for SharedLibrary {}
// SAFETY: as above.
unsafe impl Sync for SharedLibrary {}

impl SharedLibrary {
    /// Loads the library at `path`, with its symbols kept from every other.
    ///
    /// # Safety
    /// Its constructors run.
    pub unsafe fn open(path: &CStr) -> Result<Self, String> {
        // SAFETY: the caller's promise; and `dlerror` has a message after a failure.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            let message = || CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned();
            NonNull::new(handle).map(Self).ok_or_else(message)
        }
    }

    /// The program or library in which the runtime's own references would find `symbol`.
    pub fn defining(symbol: &CStr) -> Option<Self> {
        let path = LoadedObject::containing(find(libc::RTLD_DEFAULT, symbol)?)?.spelling;
        // SAFETY: nothing is loaded. An empty path is the program.
        NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
            .map(Self)
    }

    /// The address of `symbol`, in this library or one that it needs.
    pub fn symbol(&self, symbol: &CStr) -> Option<usize> {
        find(self.0.as_ptr(), symbol)
    }

    /// What is added to the addresses in the library's file.
    pub fn base(&self) -> usize {
        let mut link_map: *const usize = std::ptr::null();
        // SAFETY: the request cannot fail for a live handle, and a link map starts with the base.
        unsafe {
            libc::dlinfo(self.0.as_ptr(), libc::RTLD_DI_LINKMAP, (&raw mut link_map).cast());
            *link_map
        }
    }
}

impl Drop for SharedLibrary {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

fn find(handle: *mut c_void, symbol: &CStr) -> Option<usize> {
    // SAFETY: the handle is live. A failure is not left for the program's own `dlerror` to find.
    unsafe {
        let address = libc::dlsym(handle, symbol.as_ptr());
        if address.is_null() {
            libc::dlerror();
        }
        Some(address as usize).filter(|&address| address != 0)
    }
}
