//! Reads a loaded module's ELF tables in memory.
//!
//! This neither allocates nor calls `dlopen` or `dlsym`, so it is safe in any process and at any time. During
//! exit even `dlopen(RTLD_NOLOAD)` runs a library's constructors again, after its destructors.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;

use libc::{Elf64_Phdr, Elf64_Sym};

const DT_NULL: usize = 0;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const SHN_UNDEF: u16 = 0;

/// A module that the dynamic linker keeps loaded for as long as this lives.
pub struct Loaded<'a> {
    pub name: &'a CStr,
    pub bias: usize,
    headers: &'a [Elf64_Phdr],
}

pub fn each(mut visit: impl FnMut(&Loaded)) {
    type Visit<'a> = &'a mut dyn FnMut(&Loaded);
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _size: usize, visit: *mut c_void) -> c_int {
        // SAFETY: `dl_iterate_phdr` passes a module's description, and the closure given below.
        unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            let (name, bias) = (CStr::from_ptr((*info).dlpi_name), (*info).dlpi_addr as usize);
            (*visit.cast::<Visit>())(&Loaded { name, bias, headers });
        }
        0
    }
    let mut visit: Visit = &mut visit;
    // SAFETY: the callback matches its data.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

impl Loaded<'_> {
    pub fn addresses(&self) -> Range<usize> {
        let segments = || self.headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let start = segments().map(|header| header.p_vaddr).min().unwrap_or(0);
        let end = segments().map(|header| header.p_vaddr + header.p_memsz).max().unwrap_or(0);
        self.bias.wrapping_add(start as usize)..self.bias.wrapping_add(end as usize)
    }

    /// Whether the module itself exports the symbol.
    pub fn defines(&self, name: &CStr) -> bool {
        let (Some(symbols), Some(names)) =
            (self.table::<Elf64_Sym>(DT_SYMTAB), self.table::<c_char>(DT_STRTAB))
        else {
            return false;
        };
        self.candidates(name).any(|index| {
            // SAFETY: the module's own hash table gave the index.
            let symbol = unsafe { &*symbols.add(index) };
            // SAFETY: a symbol's name is a C string in the string table.
            symbol.st_shndx != SHN_UNDEF
                && unsafe { CStr::from_ptr(names.add(symbol.st_name as usize)) } == name
        })
    }

    /// The indices of the symbols among which `name` must be, if the module exports it.
    fn candidates(&self, name: &CStr) -> Range<usize> {
        // SAFETY: each caller below stays within the table, by the sizes in the table's own header.
        let word = |table: *const u32, index: usize| unsafe { *table.add(index) } as usize;
        let Some(table) = self.table(DT_GNU_HASH) else {
            // The older kind of table has the number of symbols as its second word.
            return 0..self.table(DT_HASH).map_or(0, |table| word(table, 1));
        };
        // After the header come a Bloom filter of 64-bit words, the buckets, and a word for each symbol.
        let (bucket_count, first_symbol, buckets) = (word(table, 0), word(table, 1), 4 + 2 * word(table, 2));
        let bucket = (object::elf::gnu_hash(name.to_bytes()) as usize).checked_rem(bucket_count);
        let Some(start) = bucket.map(|bucket| word(table, buckets + bucket)).filter(|start| *start != 0)
        else {
            return 0..0;
        };
        let ends_bucket = |index: &usize| word(table, buckets + bucket_count + index - first_symbol) & 1 != 0;
        start..(start..).find(ends_bucket).map_or(start, |last| last + 1)
    }

    /// The table that the dynamic section lists under `tag`.
    fn table<T>(&self, tag: usize) -> Option<*const T> {
        let section = self.headers.iter().find(|header| header.p_type == libc::PT_DYNAMIC)?;
        let start = self.bias.wrapping_add(section.p_vaddr as usize) as *const [usize; 2];
        // SAFETY: the section is loaded, and ends with DT_NULL.
        let entries = (0..).map(|index| unsafe { *start.add(index) });
        let [_, address] = entries.take_while(|entry| entry[0] != DT_NULL).find(|entry| entry[0] == tag)?;
        // glibc has added the bias, unless the section is read-only.
        let places = [address, address.wrapping_add(self.bias)];
        places.into_iter().find(|place| self.addresses().contains(place)).map(|place| place as *const T)
    }
}
