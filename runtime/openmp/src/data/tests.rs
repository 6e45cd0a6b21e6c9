//! The table against a plain model of OpenMP's rules, from many threads at once.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::*;
use crate::abi::Text;

const BLOCK: usize = 8;

fn item<T>(data: &[T], map: MapType) -> Item {
    let begin = data.as_ptr() as usize;
    Item::new(begin, begin, size_of_val(data), map, Text::default())
}

fn clauses(device: usize) -> Clauses<'static> {
    Clauses::new(OpenMp::get(), OpenMp::get().visible()[device].table.lock())
}

/// What the rules say of one block.
#[derive(Default)]
struct Model {
    counts: [u32; 2],
    host: [u32; BLOCK],
    device: [u32; BLOCK],
}

/// Random constructs on blocks that no other thread uses, though they share the table.
fn follow_the_model(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let host: Vec<AtomicU32> = (0..4 * BLOCK).map(|_| AtomicU32::new(0)).collect();
    let mut models: [Model; 4] = Default::default();
    for _ in 0..5000 {
        let block = random.usize(..4);
        let (model, data) = (&mut models[block], &host[block * BLOCK..][..BLOCK]);
        let (is_there, holds, always) =
            (model.counts != [0, 0], random.u8(..4) == 0, random.u8(..4) == 0);
        let flag = |flag, on| if on { flag } else { MapType::empty() };
        let modifiers = flag(MapType::HOLD, holds) | flag(MapType::ALWAYS, always);
        let (count, part) = (usize::from(holds), random.usize(..BLOCK)..BLOCK);

        let written = random.usize(..BLOCK);
        model.host[written] = random.u32(..);
        data[written].store(model.host[written], Relaxed);
        // SAFETY: the items are parts of `host`. Each names its mapping twice, as a struct's do.
        unsafe {
            match random.u8(..7) {
                0..3 => {
                    let map = MapType::TO | modifiers;
                    clauses(0).enter(&mut [item(data, map), item(&data[part], map)]).unwrap();
                    model.counts[count] += 1;
                    if !is_there || always {
                        model.device = model.host;
                    }
                }
                3..6 => {
                    let deletes = random.u8(..5) == 0;
                    let last = flag(MapType::DELETE, deletes) | flag(MapType::HOLD, holds);
                    let items =
                        [item(&data[part.clone()], MapType::FROM | modifiers), item(data, last)];
                    clauses(0).exit(&items).unwrap();
                    model.counts[count] =
                        if deletes { 0 } else { model.counts[count].saturating_sub(1) };
                    if is_there && (model.counts == [0, 0] || always) {
                        model.host[part.clone()].copy_from_slice(&model.device[part]);
                    }
                }
                _ => {
                    clauses(0).update(&[item(&data[part.clone()], MapType::TO)]).unwrap();
                    model.device[part.clone()].copy_from_slice(&model.host[part]);
                }
            }
        }
        assert_eq!(data.iter().map(|it| it.load(Relaxed)).collect::<Vec<_>>(), model.host);
        let is_mapped = clauses(0).table.containing(item(data, MapType::TO).range()).is_some();
        assert_eq!(is_mapped, model.counts != [0, 0]);
    }
    for (data, holds) in
        host.chunks(BLOCK).flat_map(|it| [(it, MapType::HOLD), (it, MapType::empty())])
    {
        // SAFETY: as above.
        unsafe { clauses(0).exit(&[item(data, MapType::DELETE | holds)]) }.unwrap();
    }
}

#[test]
fn threads_follow_the_rules_in_one_table() {
    std::thread::scope(|scope| {
        (0..8).for_each(|seed| _ = scope.spawn(move || follow_the_model(seed)))
    });
    assert!(clauses(0).table.mappings.is_empty());
}

#[test]
fn copies_keep_the_alignment_of_every_part() {
    let mut random = fastrand::Rng::with_seed(2);
    let memory = vec![0u8; 1 << 16];
    for _ in 0..2000 {
        let (start, size) =
            (random.usize(..1 << 15), random.usize(1..1 << random.clone().u32(1..15)));
        let mut items = [item(&memory[start..][..size], MapType::TO)];
        // SAFETY: the item is part of `memory`.
        unsafe {
            clauses(1).enter(&mut items).unwrap();
            clauses(1).exit(&items).unwrap();
        }
        let strictest = (1 << size.ilog2()).min(4096);
        assert_eq!(items[0].device.unwrap() % strictest, items[0].begin % strictest);
    }
}
