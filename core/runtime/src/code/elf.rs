//! Loads one position-independent x86-64 object file. No linker runs, and no file is needed.

use std::error::Error;

use object::elf::{self, FileHeader64};
use object::read::elf::ElfFile;
use object::{
    Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex,
    SectionKind, SymbolIndex,
};
use rustc_hash::FxHashMap;

use crate::runtime::pages::{PAGE, Pages};

/// Each symbol has a stub: its address, then a jump through that address, since the host's functions
/// may be further away than a call reaches.
const STUB_BYTES: usize = 16;
const JUMP_THROUGH_PREVIOUS_WORD: [u8; 6] = [0xff, 0x25, 0xf2, 0xff, 0xff, 0xff];

type File<'a> = ElfFile<'a, FileHeader64<Endianness>>;
type Failure = Box<dyn Error>;

pub struct Image {
    _memory: Pages,
    symbols: FxHashMap<String, usize>,
}

impl Image {
    pub fn load(bytes: &[u8], find_import: impl Fn(&str) -> Option<usize>) -> Result<Image, Failure> {
        let file = File::parse(bytes)?;
        let layout = Layout::of(&file);
        let mut memory = Pages::mapped(layout.size)?;
        let start = memory.address();
        let (mut addresses, mut symbols) = (FxHashMap::default(), FxHashMap::default());
        for symbol in file.symbols() {
            let name = symbol.name()?;
            let address = match symbol.section_index().and_then(|section| layout.sections.get(&section)) {
                Some(offset) => start + offset + symbol.address() as usize,
                None if symbol.is_undefined() => {
                    find_import(name).ok_or_else(|| format!("it needs {name}"))?
                }
                None => continue,
            };
            let stub = &mut memory.bytes_mut()[symbol.index().0 * STUB_BYTES..];
            stub[..14].copy_from_slice(&[&address.to_le_bytes()[..], &JUMP_THROUGH_PREVIOUS_WORD].concat());
            addresses.insert(symbol.index(), address);
            symbols.extend(symbol.is_global().then(|| (name.to_owned(), address)));
        }
        for section in file.sections() {
            if let Some(offset) = layout.sections.get(&section.index()).copied() {
                memory.bytes_mut()[offset..][..section.data()?.len()].copy_from_slice(section.data()?);
                for (at, relocation) in section.relocations() {
                    let patch = patch(&relocation, start, start + offset + at as usize, &addresses)?;
                    memory.bytes_mut()[offset + at as usize..][..patch.len()].copy_from_slice(&patch);
                }
            }
        }
        memory.make_executable(layout.code_size)?;
        Ok(Image { _memory: memory, symbols })
    }

    pub fn symbol(&self, name: &str) -> Option<usize> {
        self.symbols.get(name).copied()
    }
}

/// The stubs and the code come first, and the data starts on a new page.
struct Layout {
    sections: FxHashMap<SectionIndex, usize>,
    code_size: usize,
    size: usize,
}

impl Layout {
    fn of(file: &File) -> Layout {
        use SectionKind::*;
        let mut layout = Layout {
            sections: FxHashMap::default(),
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
    addresses: &FxHashMap<SymbolIndex, usize>,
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
