//! The program and the shared libraries that are loaded in this process.
//!
//! This reads the modules' ELF tables in memory and calls neither `dlopen` nor `dlsym`, so it is safe in any
//! process and at any time. During exit even `dlopen(RTLD_NOLOAD)` would run a library's constructors again.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libc::{Elf64_Phdr, Elf64_Sym};

use super::proc_files;

const DT_NULL: usize = 0;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const SHN_UNDEF: u16 = 0;

/// A description of a module, which may outlast the module.
#[derive(Clone, Debug)]
pub struct Module {
    /// Empty for the program itself.
    pub path: PathBuf,
    /// What is added to an address in the file to give an address in the process.
    pub bias: usize,
    pub addresses: Range<usize>,
}

impl Module {
    /// The path, also for the program itself.
    pub fn file(&self) -> PathBuf {
        if self.path.as_os_str().is_empty() {
            std::env::current_exe().unwrap_or_default()
        } else {
            self.path.clone()
        }
    }
}

/// The modules that pass `test`. Allocates nothing if there is none.
pub fn matching(test: impl Fn(&Loaded) -> bool) -> Vec<Module> {
    let mut modules = Vec::new();
    each(|it| {
        modules.extend(test(it).then(|| Module {
            path: it.path.into(),
            bias: it.bias,
            addresses: it.addresses(),
        }));
    });
    modules
}

pub fn containing(address: usize) -> Option<Module> {
    matching(|loaded| loaded.addresses().contains(&address)).into_iter().next()
}

/// The module that holds this code.
pub fn own() -> Option<&'static Module> {
    static OWN: OnceLock<Option<Module>> = OnceLock::new();
    OWN.get_or_init(|| containing(own as *const () as usize)).as_ref()
}

pub fn c_library() -> Option<Module> {
    containing(libc::gnu_get_libc_version as *const () as usize)
}

/// The file that is mapped at `address`. Unlike a module's path, the result sees through links, and holds
/// after a change of the working folder.
pub fn real_file_at(address: usize) -> Option<PathBuf> {
    proc_files::own_region_at(address)?.file
}

/// A module that the dynamic linker keeps loaded for as long as this value lives.
pub struct Loaded<'a> {
    /// Empty for the program itself.
    pub path: &'a Path,
    pub bias: usize,
    headers: &'a [Elf64_Phdr],
}

/// Allocates nothing. The dynamic linker's lock is held while `visit` runs.
pub fn each(mut visit: impl FnMut(&Loaded)) {
    type Visit<'a> = &'a mut dyn FnMut(&Loaded);
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _size: usize, visit: *mut c_void) -> c_int {
        // SAFETY: `dl_iterate_phdr` passes a module's description, and the closure given below.
        unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            let path = OsStr::from_bytes(CStr::from_ptr((*info).dlpi_name).to_bytes()).as_ref();
            (*visit.cast::<Visit>())(&Loaded { path, bias: (*info).dlpi_addr as usize, headers });
        }
        0
    }
    let mut visit: Visit = &mut visit;
    // SAFETY: the callback matches its data.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

impl Loaded<'_> {
    /// The addresses of each part that is mapped from the module's file.
    pub fn segments(&self) -> impl Iterator<Item = Range<usize>> {
        self.headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
            let start = self.bias.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.segments()
            .reduce(|all, next| all.start.min(next.start)..all.end.max(next.end))
            .unwrap_or_default()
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
