// SPDX-License-Identifier: GPL-2.0-only
/* Allocates through each form of C++'s operator new, and frees through each form of delete. */
#include <new>

static constexpr std::align_val_t line{ 64 };
static void *volatile kept;

/* 1,000 bytes. */
extern "C" __attribute__((noinline)) void leaks_each_way()
{
	kept = operator new(10);
	kept = operator new[](20);
	kept = operator new(30, std::nothrow);
	kept = operator new[](44, std::nothrow);
	kept = operator new(128, line);
	kept = operator new[](192, line);
	kept = operator new(256, line, std::nothrow);
	kept = operator new[](320, line, std::nothrow);
}

/*
 * 4,992 bytes. No two sizes are alike, or the next allocation would reuse the address of a block
 * whose release was not seen, and so hide it.
 */
extern "C" __attribute__((noinline)) void frees_each_way()
{
	operator delete(operator new(64));
	operator delete[](operator new[](128));
	operator delete(operator new(192), 192);
	operator delete[](operator new[](256), 256);
	operator delete(operator new(320), std::nothrow);
	operator delete[](operator new[](384), std::nothrow);
	operator delete(operator new(448, line), line);
	operator delete[](operator new[](512, line), line);
	operator delete(operator new(576, line), 576, line);
	operator delete[](operator new[](640, line), 640, line);
	operator delete(operator new(704, line), line, std::nothrow);
	operator delete[](operator new[](768, line), line, std::nothrow);
}

int main()
{
	leaks_each_way();
	frees_each_way();
}
