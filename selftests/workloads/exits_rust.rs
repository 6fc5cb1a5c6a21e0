// SPDX-License-Identifier: GPL-2.0-only
//! Panics through a function, and catches the panic.
use std::panic;

struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

#[inline(never)]
fn e_panics(number: u32) -> u32 {
    let _guard = Guard(number);
    assert!(number % 2 == 0);
    number
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    for number in 0..7 {
        println!("{:?}", panic::catch_unwind(|| e_panics(number)).ok());
    }
}
