//! The host's offload entries, as IR.

use gantry_abi::entry::{Field, Fields, Layout, SYMBOL_PREFIX, Table, gpu_flags, model_code};
use gantry_target::Model;

use crate::llvm::{Module, Value};

pub(super) const FIELDS: Fields = Layout::Versioned.fields();

pub(super) struct Entry {
    /// The device symbol.
    pub name: String,
    record: Value,
}

impl Entry {
    pub fn all(host: Module) -> Vec<Self> {
        let entry = |record: Value| {
            let table = Table::of_section(record.section().as_bytes())?;
            let record = match table {
                Table::Legacy(Model::OpenMp) => return None,
                Table::Legacy(model) => upgrade(record, model)?,
                Table::Versioned => record,
            };
            let mut entry = Self { name: String::new(), record };
            entry.name = entry.get(FIELDS.name)?.as_c_string()?;
            Some(entry)
        };
        host.variables().into_iter().filter_map(entry).collect()
    }

    pub fn host(&self) -> Module {
        self.record.module()
    }

    fn members(&self) -> impl Iterator<Item = (u64, Value)> {
        let (host, ty) = (self.host(), self.record.value_type());
        let members = self.record.initializer().into_iter().flat_map(Value::operands);
        (0..).zip(members).map(move |(index, member)| (host.offset_of(ty, index), member))
    }

    pub fn get(&self, field: Field) -> Option<Value> {
        self.members().find(|&(offset, _)| offset == u64::from(field.offset)).map(|it| it.1)
    }

    pub fn set(&mut self, field: Field, value: Value) {
        let pick = |(offset, old)| if offset == u64::from(field.offset) { value } else { old };
        let members: Vec<_> = self.members().map(pick).collect();
        self.record.set_initializer(Some(self.record.value_type().record_of(&members)));
    }

    /// The host's variable, stub or kernel handle.
    pub fn address(&self) -> Option<Value> {
        self.get(FIELDS.address)?.as_global()
    }

    /// The pointer by which the host reaches a managed variable.
    pub fn pointer(&self) -> Option<Value> {
        self.get(FIELDS.aux_address?)?.as_global()
    }

    pub fn is_kernel(&self) -> bool {
        self.get(FIELDS.size).is_some_and(Value::is_null)
    }

    /// The host function that launches a kernel. In HIP a handle stands between.
    pub fn stub(&self) -> Option<Value> {
        let address = self.address().filter(|_| self.is_kernel())?;
        let stub = address.as_function().or_else(|| address.initializer()?.as_function());
        stub.filter(|stub| !stub.is_declaration())
    }

    pub fn rename(&mut self, name: String) {
        let text = self.host().add_constant(self.host().context().string(&name));
        let old = self.get(FIELDS.name).expect("an entry has a name");
        text.set_section(&old.section());
        old.replace_uses(text);
        old.delete_variable();
        self.record.set_name(&format!("{SYMBOL_PREFIX}{name}"));
        self.name = name;
    }
}

/// Rewrites an entry of clang 19's, since the runtime takes all models' entries as one table.
fn upgrade(old: Value, model: Model) -> Option<Value> {
    let (host, context) = (old.module(), old.context());
    let [address, name, size, flags, data] =
        [0, 1, 2, 3, 4].map(|at| old.initializer()?.member(at));
    let is_managed = flags?.as_int()? as u32 & gpu_flags::KIND_MASK == gpu_flags::MANAGED;
    let pointer = address?.name().strip_suffix(".managed").and_then(|name| host.variable(name));
    let short = |value: u16| context.int(16).constant(value.into());
    let new = host.add_variable(
        "",
        context.record(&[
            context.i64(0),
            short(Layout::VERSION),
            short(model_code(model)),
            flags?,
            address?,
            name?,
            size?,
            context.i64(data?.as_int()? as u64),
            pointer.filter(|_| is_managed).unwrap_or(context.ptr().zero()),
        ]),
    );
    new.take_place_of(old);
    new.set_read_only(true);
    new.set_alignment(8);
    new.set_section(Table::Versioned.section());
    old.delete_variable();
    Some(new)
}
