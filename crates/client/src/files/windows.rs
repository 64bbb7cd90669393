//! Files and folders that only their owner can use, by their access lists.
//!
//! A new file would inherit its folder's list, which outside a user's profile lets every user read it.
//! The list is given when the file is created, since a handle that someone opened before a later change
//! would go on working.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{
    GENERIC_READ, GENERIC_WRITE, INVALID_HANDLE_VALUE, LocalFree,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_DELETE,
    FILE_SHARE_READ, FILE_SHARE_WRITE,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

fn checked(has_succeeded: i32) -> io::Result<()> {
    match has_succeeded {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Memory that the system has allocated for the caller.
struct Allocation(*mut c_void);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the pointer is null, or came from a call that documents `LocalFree` for it.
        unsafe { LocalFree(self.0) };
    }
}

/// The id of the user that runs this process, as in `S-1-5-21-…`.
fn current_user() -> io::Result<String> {
    // The buffer has room for a `TOKEN_USER` and the longest id, which is 68 bytes.
    let (mut token, mut buffer, mut length) = (null_mut(), [0u64; 16], 0);
    let mut text = Allocation(null_mut());
    // SAFETY: each pointer is to a live value of the documented type and size. The token is owned
    // once it has been opened, and the system ends the text with a zero.
    unsafe {
        checked(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY,
            &raw mut token,
        ))?;
        let token = OwnedHandle::from_raw_handle(token);
        let (size, user) = (size_of_val(&buffer) as u32, buffer.as_mut_ptr());
        checked(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            user.cast(),
            size,
            &raw mut length,
        ))?;
        checked(ConvertSidToStringSidW(
            (*user.cast::<TOKEN_USER>()).User.Sid,
            (&raw mut text.0).cast(),
        ))?;
        let units = (0..).map(|index| *text.0.cast::<u16>().add(index));
        Ok(String::from_utf16_lossy(&Vec::from_iter(
            units.take_while(|unit| *unit != 0),
        )))
    }
}

/// Calls `create` with the system's form of `path`, and with a list that gives this user all access,
/// gives nobody else any, and inherits nothing.
fn privately<T>(
    path: &Path,
    create: impl FnOnce(*const u16, &SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    // The folder's canonical form lifts the limit of 260 characters on a path.
    let name = path.file_name().ok_or(io::ErrorKind::InvalidFilename)?;
    let path = super::folder_of(path).canonicalize()?.join(name);
    let path: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    if path[..path.len() - 1].contains(&0) {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    let list: Vec<u16> = format!("D:P(A;OICI;FA;;;{})\0", current_user()?)
        .encode_utf16()
        .collect();
    let mut descriptor = Allocation(null_mut());
    // SAFETY: the text ends with a zero, and the system writes one pointer.
    checked(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            list.as_ptr(),
            SDDL_REVISION_1,
            &raw mut descriptor.0,
            null_mut(),
        )
    })?;
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    };
    create(path.as_ptr(), &attributes)
}

/// Creates the folder and any above it, unless they exist.
pub(super) fn create_folders(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing: Vec<_> = path
        .ancestors()
        .take_while(|folder| !folder.is_dir())
        .collect();
    for folder in missing.into_iter().rev() {
        // SAFETY: the name ends with a zero, and both arguments outlive the call.
        let created = privately(folder, |name, list| {
            checked(unsafe { CreateDirectoryW(name, list) })
        });
        // Another process may have created the folder meanwhile.
        if !folder.is_dir() {
            created?;
        }
    }
    Ok(())
}

/// Creates a file for reading and writing, and fails if it exists.
pub(super) fn create_file(path: &Path) -> io::Result<File> {
    let access = GENERIC_READ | GENERIC_WRITE;
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the name ends with a zero, both arguments outlive the call, and nothing else owns the
    // new handle.
    privately(path, |name, list| unsafe {
        match CreateFileW(
            name,
            access,
            sharing,
            list,
            CREATE_NEW,
            FILE_ATTRIBUTE_NORMAL,
            null_mut(),
        ) {
            INVALID_HANDLE_VALUE => Err(io::Error::last_os_error()),
            handle => Ok(File::from_raw_handle(handle)),
        }
    })
}
