//! Loads one position-independent x86-64 object file. No linker runs, and no file is needed.

use std::collections::HashMap;
use std::error::Error;

use object::elf::{self, FileHeader64};
use object::read::elf::ElfFile;
use object::{
    Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex,
    SectionKind, SymbolIndex,
};

use crate::pages::{Mapping, PAGE, Protection};

/// Each symbol has a stub: its address, then a jump through that address, since the host's functions
/// may be further away than a call reaches.
const STUB_BYTES: usize = 16;
const JUMP_THROUGH_PREVIOUS_WORD: [u8; 6] = [0xff, 0x25, 0xf2, 0xff, 0xff, 0xff];

type File<'a> = ElfFile<'a, FileHeader64<Endianness>>;
type Failure = Box<dyn Error>;

/// The file's code and data in memory. They are unmapped when this is dropped.
pub struct Image {
    _mapping: Mapping,
    symbols: HashMap<String, usize>,
}

impl Image {
    /// `find_import` gives the address of each symbol that the file uses and does not define.
    pub fn load(bytes: &[u8], find_import: impl Fn(&str) -> Option<usize>) -> Result<Image, Failure> {
        let file = File::parse(bytes)?;
        let layout = Layout::of(&file);
        let mapping = Mapping::zeroed(layout.size)?;
        let start = mapping.addresses().start;
        // SAFETY: the mapping is new, and stays writable until the last use of this slice.
        let memory = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, layout.size) };
        let (mut addresses, mut symbols) = (HashMap::default(), HashMap::default());
        for symbol in file.symbols() {
            let name = symbol.name()?;
            let address = match symbol.section_index().and_then(|section| layout.sections.get(&section)) {
                Some(offset) => start + offset + symbol.address() as usize,
                None if symbol.is_undefined() => {
                    find_import(name).ok_or_else(|| format!("it needs {name}"))?
                }
                None => continue,
            };
            let stub = &mut memory[symbol.index().0 * STUB_BYTES..];
            stub[..14].copy_from_slice(&[&address.to_le_bytes()[..], &JUMP_THROUGH_PREVIOUS_WORD].concat());
            addresses.insert(symbol.index(), address);
            symbols.extend(symbol.is_global().then(|| (name.to_owned(), address)));
        }
        for section in file.sections() {
            if let Some(offset) = layout.sections.get(&section.index()).copied() {
                memory[offset..][..section.data()?.len()].copy_from_slice(section.data()?);
                for (at, relocation) in section.relocations() {
                    let patch = patch(&relocation, start, start + offset + at as usize, &addresses)?;
                    memory[offset + at as usize..][..patch.len()].copy_from_slice(&patch);
                }
            }
        }
        mapping.protect(start..start + layout.code_size, Protection::ReadExecute)?;
        Ok(Image { _mapping: mapping, symbols })
    }

    pub fn symbol(&self, name: &str) -> Option<usize> {
        self.symbols.get(name).copied()
    }
}

/// The stubs and the code come first, and the data starts on a new page.
struct Layout {
    sections: HashMap<SectionIndex, usize>,
    code_size: usize,
    size: usize,
}

impl Layout {
    fn of(file: &File) -> Layout {
        use SectionKind::*;
        let mut layout = Layout {
            sections: HashMap::default(),
            code_size: 0,
            size: (file.symbols().count() + 1) * STUB_BYTES,
        };
        layout.add(file, &[Text]);
        layout.code_size = layout.size;
        layout.add(file, &[Data, ReadOnlyData, ReadOnlyDataWithRel, ReadOnlyString, UninitializedData]);
        layout
    }

    fn add(&mut self, file: &File, kinds: &[SectionKind]) {
        for section in file
            .sections()
            .filter(|section| kinds.contains(&section.kind()) && section.name() != Ok(".eh_frame"))
        {
            let offset = self.size.next_multiple_of(section.align().max(16) as usize);
            self.sections.insert(section.index(), offset);
            self.size = offset + section.size() as usize;
        }
        self.size = self.size.next_multiple_of(PAGE);
    }
}

/// The bytes to write at the address `place`, in an image that begins at `start`.
fn patch(
    relocation: &object::Relocation,
    start: usize,
    place: usize,
    addresses: &HashMap<SymbolIndex, usize>,
) -> Result<Vec<u8>, Failure> {
    let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
        (relocation.target(), relocation.flags())
    else {
        return Err("a relocation has no symbol".into());
    };
    let address = *addresses.get(&symbol).ok_or("a relocation refers to a section that is not loaded")?;
    let stub = start + symbol.0 * STUB_BYTES;
    let relative = |target: usize| i32::try_from(target as i64 + relocation.addend() - place as i64);
    Ok(match r_type {
        elf::R_X86_64_64 => (address as i64 + relocation.addend()).to_le_bytes().to_vec(),
        elf::R_X86_64_PC32 => relative(address)?.to_le_bytes().to_vec(),
        elf::R_X86_64_PLT32 => relative(address).or_else(|_| relative(stub + 8))?.to_le_bytes().to_vec(),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            relative(stub)?.to_le_bytes().to_vec()
        }
        other => return Err(format!("it has a relocation of type {other:?}").into()),
    })
}
