//! Seeing what happened: a timeline in `GANTRY_TRACE`, and totals with `GANTRY_PROFILE`.

mod profile;
mod timeline;

use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gantry_hal::{Command, Direction};
use gantry_os::fork::{self, Rank};
use gantry_os::{Lock, env, report};

use profile::Profile;
use timeline::Timeline;

static ENABLED: AtomicBool = AtomicBool::new(false);
static RECORDERS: Lock<Option<Recorders>> = Lock::new(None);

/// What a device spent time on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    /// Running a kernel.
    Kernel,
    /// Copying.
    Copy(Direction),
    /// Setting bytes.
    Fill,
    /// Loading an image.
    Load,
}

impl Activity {
    /// What a command is, and how many bytes it moves.
    pub(crate) fn of(command: Command) -> (Self, usize) {
        match command {
            Command::Copy { size, direction, .. } => (Self::Copy(direction), size),
            Command::CopyRows { rows, direction, .. } => {
                (Self::Copy(direction), rows.width * rows.count)
            }
            Command::Fill { size, .. } => (Self::Fill, size),
            Command::FillRows { rows, .. } => (Self::Fill, rows.width * rows.count),
            Command::Call { .. } | Command::Launch { .. } => (Self::Kernel, 0),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Copy(Direction::ToDevice) => "to device",
            Self::Copy(Direction::ToHost) => "to host",
            Self::Copy(Direction::OnDevice) => "on device",
            Self::Fill => "fill",
            Self::Load => "load",
        }
    }
}

struct Record {
    activity: Activity,
    label: String,
    device: usize,
    bytes: usize,
    start: Instant,
    duration: Duration,
}

/// Something that is being timed.
pub(crate) struct Span(Instant);

impl Span {
    /// Starts timing, if anybody is looking.
    #[inline]
    pub fn begin() -> Option<Self> {
        is_on().then(|| Self(Instant::now()))
    }

    /// Records what took the time.
    #[cold]
    pub fn end(self, activity: Activity, label: &dyn Display, device: usize, bytes: usize) {
        let (start, duration) = (self.0, self.0.elapsed());
        let record = Record { activity, label: label.to_string(), device, bytes, start, duration };
        let mut recorders = RECORDERS.lock();
        let Some(Recorders { timeline, profile, .. }) = own(&mut recorders) else { return };
        if let Some(Err(error)) = timeline.as_mut().map(|timeline| timeline.add(&record)) {
            report::warn(error);
            *timeline = None;
        }
        profile.iter_mut().for_each(|profile| profile.add(&record));
    }
}

struct Recorders {
    timeline: Option<Timeline>,
    profile: Option<Profile>,
    fork_depth: u32,
}

impl Recorders {
    fn open() -> Self {
        let timeline = std::env::var_os("GANTRY_TRACE").filter(|path| !path.is_empty());
        Self {
            timeline: timeline
                .and_then(|path| Timeline::create(&path).map_err(report::warn).ok()?),
            profile: env::switch("GANTRY_PROFILE").then(Profile::default),
            fork_depth: fork::depth(),
        }
    }
}

/// This process's recorders. The child of a `fork` starts afresh, and leaves its parent's alone.
fn own(recorders: &mut Option<Recorders>) -> Option<&mut Recorders> {
    let recorders = recorders.as_mut()?;
    if recorders.fork_depth != fork::depth() {
        std::mem::forget(std::mem::replace(recorders, Recorders::open()));
    }
    Some(recorders)
}

#[inline]
pub(crate) fn is_on() -> bool {
    ENABLED.load(Relaxed)
}

pub(crate) fn start() {
    let recorders = Recorders::open();
    if recorders.timeline.is_some() || recorders.profile.is_some() {
        *RECORDERS.lock() = Some(recorders);
        fork::hold(Rank::Leaf, &RECORDERS);
        ENABLED.store(true, Relaxed);
    }
}

/// Completes the timeline and prints the profile. Nothing is recorded afterwards.
pub fn finish() {
    if !ENABLED.swap(false, Relaxed) {
        return;
    }
    let recorders = RECORDERS.lock().take();
    match recorders {
        Some(Recorders { timeline, profile, fork_depth }) if fork_depth == fork::depth() => {
            if let Some(Err(error)) = timeline.map(Timeline::finish) {
                report::warn(error);
            }
            if let Some(profile) = profile {
                report::say(profile);
            }
        }
        inherited => std::mem::forget(inherited),
    }
}
