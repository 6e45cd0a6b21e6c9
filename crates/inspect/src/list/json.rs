//! The listing for a program. `docs/inspect.schema.json` describes it.

use gantry_container::survey::Place;
use gantry_diag::Result;
use gantry_target::Model;
use serde_json::{Value, json};

use super::{Duplicate, Parts, duplicates};
use crate::inventory::{Container, Entry, File, Image, Inventory, Kernel, arch_name};
use crate::json::{named, print_json};
use crate::kind::{Kind, host_name};

pub fn print(inventories: &[Inventory], parts: Parts) -> Result<()> {
    let inputs: Value = inventories.iter().map(|inventory| input(inventory, parts)).collect();
    print_json("inspect", json!({ "inputs": inputs }))
}

fn input(inventory: &Inventory, parts: Parts) -> Value {
    let groups = inventory.groups().into_iter().map(|(key, group)| {
        json!({
            "arch": key.arch,
            "kind": key.kind.name(),
            "images": group.images.len(),
            "stored_size": group.stored_size,
            "unpacked_size": group.size,
        })
    });
    let mut numbers = 1..;
    let files = inventory.files.iter().map(|it| file(it, parts, &mut numbers));
    let mut input = json!({
        "path": inventory.name,
        "type": inventory.kind.name(),
        "size": inventory.size,
        "architectures": groups.collect::<Value>(),
        "files": files.collect::<Value>(),
        "damage": inventory.damage.iter().map(ToString::to_string).collect::<Value>(),
    });
    if parts.kernels {
        input["duplicates"] = duplicates(inventory).iter().map(duplicate).collect();
    }
    input
}

fn file(file: &File, parts: Parts, numbers: &mut impl Iterator<Item = usize>) -> Value {
    let images = file.images().zip(numbers).map(|((container, it), number)| {
        let mut value = image(container, it, number);
        if parts.kernels {
            value["kernels"] = it
                .symbols
                .as_ref()
                .map(|it| it.kernels.iter().map(kernel).collect::<Value>())
                .into();
        }
        value
    });
    let images: Value = images.collect();
    let mut value = json!({ "name": file.name, "type": host_name(file.kind), "size": file.size, "images": images });
    if parts.entries {
        value["entries"] = file.entries.iter().map(entry).collect();
    }
    value
}

fn image(container: &Container, Image { listed, .. }: &Image, number: usize) -> Value {
    json!({
        "number": number,
        "model": listed.model.map(Model::keyword),
        "triple": listed.target.triple.as_str(),
        "arch": arch_name(&listed.target),
        "kind": Kind::of(listed).name(),
        "ptx_version": listed.ptx_version.map(|(major, minor)| format!("{major}.{minor}")),
        "container": container.format,
        "container_offset": container.offset,
        "section": container.section,
        "stray": container.place == Place::Stray,
        "offset": container.offset + listed.offset,
        "stored_size": listed.stored_size,
        "unpacked_size": listed.size,
        "compression": listed.compression.map(|method| method.to_string().to_lowercase()),
    })
}

fn kernel(Kernel { name, size, resources, .. }: &Kernel) -> Value {
    let fields = json!({
        "size": size,
        "registers": resources.registers,
        "shared": resources.shared,
        "stack": resources.stack,
        "spills": resources.spills,
    });
    named(name, fields)
}

fn duplicate(it: &Duplicate) -> Value {
    let fields = json!({ "arch": it.key.arch, "kind": it.key.kind.name(), "copies": it.copies, "size": it.kernel.size });
    named(&it.kernel.name, fields)
}

fn entry(entry: &Entry) -> Value {
    let fields = json!({
        "model": entry.model.map(Model::keyword),
        "type": entry.kind,
        "size": entry.size,
        "source": if entry.is_in_table { "table" } else { "name" },
        "defined_for": entry.archs,
    });
    named(&entry.name, fields)
}
