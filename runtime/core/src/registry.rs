//! Registering libraries, and taking them away again.
//!
//! A library does both under the dynamic loader's lock. So whoever holds the registry's lock must
//! not call the loader, nor a GPU's driver, which may call it. In return, a library that is open
//! stays so while that lock is held.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use foldhash::HashMap;
use gantry_hal::{CallTable, CallTableWriter, Result};
use gantry_target::Family;

use crate::instance::{Answer, Question};
use crate::{Device, Entry, Instance, Library, Needs, Origin, Runtime, choice, image};

#[derive(Default)]
pub(crate) struct Registry {
    /// In the order of their registration. Of two with an entry for one address, the first counts.
    libraries: Vec<Registered>,
    /// Each device's table of indirect calls.
    calls: Vec<CallTableWriter>,
}

struct Registered {
    library: Arc<Library>,
    entries: Vec<Entry>,
    /// The places of the first `indexed` entries, by their host addresses.
    index: HashMap<usize, usize>,
    indexed: usize,
    /// By the numbers of the devices that have looked at it; `None` where no image suits.
    instances: HashMap<usize, Option<Arc<Instance>>>,
}

/// A library's place on one device, for which it has been copied and perhaps not yet started.
pub(crate) struct Staged {
    pub library: Arc<Library>,
    /// How many entries the library had by then.
    pub entries: usize,
    /// `None` if no image suits the device.
    pub instance: Result<Option<Arc<Instance>>>,
}

impl Registered {
    fn entry(&mut self, host: usize) -> Option<Entry> {
        for (at, entry) in self.entries.iter().enumerate().skip(self.indexed) {
            self.index.entry(entry.host).or_insert(at);
        }
        self.indexed = self.entries.len();
        self.index.get(&host).map(|&at| self.entries[at])
    }

    fn on(&self, device: usize) -> Option<&Arc<Instance>> {
        self.instances.get(&device)?.as_ref()
    }

    /// Copies the best image for `device`, unless that has been done.
    fn stage(&mut self, device: &Device, devices: usize) -> Staged {
        let instance = match self.instances.get(&device.number) {
            Some(known) => Ok(known.clone()),
            None => Instance::stage(&self.library, device, devices)
                .map(|new| new.map(Arc::new))
                .inspect(|new| _ = self.instances.insert(device.number, new.clone())),
        };
        Staged { library: Arc::clone(&self.library), entries: self.entries.len(), instance }
    }
}

impl Registry {
    pub fn needs(&self) -> Vec<Needs> {
        self.libraries.iter().map(|it| it.library.needs()).collect()
    }

    pub fn add_devices(&mut self, count: usize) -> Vec<&'static CallTable> {
        self.calls.resize_with(count, CallTableWriter::default);
        self.calls.iter().map(CallTableWriter::table).collect()
    }

    fn with_handle(&mut self, handle: usize) -> Option<&mut Registered> {
        self.libraries.iter_mut().rfind(|it| it.library.handle == handle)
    }

    /// Stages every library that does not wait to be used, and those that have been.
    pub fn stage_all(&mut self, device: &Device, devices: usize) -> Vec<Staged> {
        let is_due = |it: &&mut Registered| {
            it.library.origin != Origin::Vendor || it.on(device.number).is_some()
        };
        self.libraries.iter_mut().filter(is_due).map(|it| it.stage(device, devices)).collect()
    }

    /// The entry for the host's address, and its library, staged.
    pub fn stage_owner(
        &mut self,
        host: usize,
        device: &Device,
        devices: usize,
    ) -> Option<(Entry, Staged)> {
        self.libraries.iter_mut().find_map(|it| Some((it.entry(host)?, it.stage(device, devices))))
    }

    /// What an instance has yet to resolve, and how many entries its library has. `None` if that
    /// has been closed.
    pub fn questions(&self, instance: &Instance) -> Option<(Vec<Question>, usize)> {
        let own = self.libraries.iter().find(|it| Arc::ptr_eq(&it.library, &instance.library))?;
        // SAFETY: the library is registered, and stays so while the registry is borrowed.
        Some((unsafe { instance.questions(&own.entries) }, own.entries.len()))
    }

    /// Gives an instance its answers, and adds its functions to the device's table. Returns the
    /// instances to which that must be published, which are none if the library has been closed.
    pub fn admit(
        &mut self,
        instance: &Arc<Instance>,
        answers: Vec<Answer>,
        entries: usize,
        device: usize,
    ) -> Result<Vec<Arc<Instance>>> {
        if instance.library.is_closed() {
            return Ok(Vec::new());
        }
        // SAFETY: a library is closed only by one who has the registry.
        self.calls[device].extend(&unsafe { instance.admit(answers, entries) }?);
        // Not only for new functions: a thread that has added them may not have published them yet.
        Ok(if instance.calls().is_empty() { vec![instance.clone()] } else { self.admitted(device) })
    }

    fn admitted(&self, device: usize) -> Vec<Arc<Instance>> {
        let all = self.libraries.iter().filter_map(|it| it.on(device));
        all.filter(|it| it.is_admitted()).cloned().collect()
    }

    /// Takes the functions of an instance that is no longer registered out of its device's table.
    /// Returns the instances to which that must be published.
    fn withdraw(&mut self, instance: &Instance, device: usize) -> Vec<Arc<Instance>> {
        if instance.calls().is_empty() {
            return Vec::new();
        }
        let rest = self.admitted(device);
        self.calls[device].replace(&Vec::from_iter(rest.iter().flat_map(|it| it.calls())));
        rest
    }
}

impl Runtime {
    /// Adds a library. No device loads it until that device is next used.
    pub fn register(&self, library: Library, entries: Vec<Entry>) {
        gantry_os::exit::watch_main_thread();
        if library.files.iter().any(|file| image::may_be_amds(file)) && choice::allows(Family::Amd)
        {
            gantry_gpu::preload_hip();
        }
        let (library, (index, indexed, instances)) = (Arc::new(library), Default::default());
        let registered = Registered { library, entries, index, indexed, instances };
        self.registry.lock().libraries.push(registered);
        self.generation.fetch_add(1, Release);
    }

    /// Adds an entry to a library that registers them one by one.
    pub fn register_entry(&self, handle: usize, entry: Entry) {
        self.registry.lock().with_handle(handle).into_iter().for_each(|it| it.entries.push(entry));
        self.generation.fetch_add(1, Release);
    }

    /// Whether any image that may have OpenMP's code passes `test`.
    pub fn has_image(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        let registry = self.registry.lock();
        let bare = registry.libraries.iter().filter(|it| it.library.origin != Origin::Vendor);
        bare.flat_map(|it| &it.library.files).any(|it| test(it))
    }

    /// The library with this handle.
    pub fn library(&self, handle: usize) -> Option<Arc<Library>> {
        self.registry.lock().with_handle(handle).map(|it| Arc::clone(&it.library))
    }

    /// The first suitable entry of the library with this handle.
    pub fn entry_of(&self, handle: usize, suits: impl Fn(&Entry) -> bool) -> Option<Entry> {
        self.registry.lock().with_handle(handle)?.entries.iter().copied().find(suits)
    }

    /// Takes away the library with this handle, and returns its instances. Each is unloaded when
    /// it has been dropped and its kernels have ended.
    pub fn unregister(&self, handle: usize) -> Vec<Arc<Instance>> {
        let mut registry = self.registry.lock();
        let Some(index) = registry.libraries.iter().position(|it| it.library.handle == handle)
        else {
            return Vec::new();
        };
        let Registered { library, instances, .. } = registry.libraries.remove(index);
        library.close();
        let (mut gone, mut outdated) = (Vec::new(), Vec::new());
        for (number, instance) in instances.into_iter().filter_map(|(at, it)| Some((at, it?))) {
            let device = &self.devices()[number];
            device.kernels.write().retain(|_, kernel| !Arc::ptr_eq(&kernel.instance, &instance));
            outdated.push((device, registry.withdraw(&instance, number)));
            gone.push(instance);
        }
        drop(registry);
        for (device, instances) in outdated {
            // A device that fails now will fail its next launch, which has somebody to tell.
            let _ = device.publish_calls(&instances);
        }
        gone
    }

    /// Runs the destructors of a library's images, as the process exits. They stay loaded.
    pub fn finish(&self, handle: usize) {
        let instances = |it: &mut Registered| it.instances.values().flatten().cloned().collect();
        let instances: Option<Vec<_>> = self.registry.lock().with_handle(handle).map(instances);
        instances.iter().flatten().for_each(|instance| instance.module.finish());
    }

    /// Changes whenever something is registered.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Acquire)
    }
}
