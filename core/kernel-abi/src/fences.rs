//! The flags of barriers and fences, with the numbers that clang gives them.

pub const LOCAL_FENCE: u32 = 1;
pub const GLOBAL_FENCE: u32 = 2;
pub const IMAGE_FENCE: u32 = 4;

/// The kinds of memory that are fenced apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Global,
    Local,
    Image,
}

impl Memory {
    pub const ALL: [Memory; 3] = [Memory::Global, Memory::Local, Memory::Image];

    /// Any of these flags orders it. In OpenCL 1.x the global fence is also the one for images.
    pub fn fences(self) -> u32 {
        match self {
            Memory::Global => GLOBAL_FENCE,
            Memory::Local => LOCAL_FENCE,
            Memory::Image => GLOBAL_FENCE | IMAGE_FENCE,
        }
    }

    /// The flag, as the source spells it.
    pub fn fence_name(self) -> &'static str {
        match self {
            Memory::Global => "CLK_GLOBAL_MEM_FENCE",
            Memory::Local => "CLK_LOCAL_MEM_FENCE",
            Memory::Image => "CLK_IMAGE_MEM_FENCE",
        }
    }

    /// For memory that is no image.
    pub fn of_pointer(is_local: bool) -> Memory {
        if is_local { Memory::Local } else { Memory::Global }
    }
}
