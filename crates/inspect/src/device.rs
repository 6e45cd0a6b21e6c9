//! Which of a container's images a device would be given.

use gantry_container::Code;
use gantry_container::survey::{Listed, Packaging};
use gantry_formats::Method;
use gantry_target::{Arch, CodeForm, Family, Fit, Target, cuda_for_ptx};

/// The major and minor number of a release of CUDA.
pub type Release = (u16, u16);

const FIRST_TO_READ_ZSTD: Release = (12, 4);

/// A GPU, or a CPU that acts as one.
#[derive(Debug, Clone)]
pub struct Device {
    pub target: Target,
    /// The release of CUDA that its driver is for. If that is not known, it is new enough.
    pub driver: Option<Release>,
}

impl Device {
    pub fn new(target: Target) -> Self {
        Self { target, driver: None }
    }

    /// The same, with the AMD features that its name leaves open as they usually are.
    pub fn with_usual_features(&self) -> Self {
        let mut device = self.clone();
        if let Arch::Amd(id) = &mut device.target.arch {
            *id = id.with_usual_features();
        }
        device
    }

    /// How `image` suits the device, if it runs there. Code that is still to be linked counts as the
    /// machine code that it is to become.
    pub fn fit(&self, image: &Listed) -> Option<Fit> {
        let form = match image.code {
            Code::Ptx | Code::Spirv => CodeForm::Portable,
            Code::Elf | Code::Bitcode | Code::NvidiaLtoIr | Code::Unknown => CodeForm::Machine,
        };
        let is_too_new = self.driver.is_some() && oldest_driver(image) > self.driver;
        image.target.fit(form, &self.target).filter(|_| !is_too_new)
    }
}

/// Whether the images of such a container are alternatives, of which a runtime loads the best.
pub fn is_choice(packaging: Packaging) -> bool {
    matches!(packaging, Packaging::Fatbin | Packaging::Bundle)
}

/// The release that NVIDIA's driver must be for, as far as the container of `image` tells.
pub fn oldest_driver(image: &Listed) -> Option<Release> {
    let is_zstd =
        image.target.family() == Family::Nvidia && image.compression == Some(Method::Zstd);
    image.ptx_version.map(cuda_for_ptx).max(is_zstd.then_some(FIRST_TO_READ_ZSTD))
}

/// Reads `12.4`, `12.4.1`, or `12` for `12.0`.
pub fn parse_release(text: &str) -> Option<Release> {
    let mut numbers = text.trim().split('.').map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next().unwrap_or(Some(0))?))
}
