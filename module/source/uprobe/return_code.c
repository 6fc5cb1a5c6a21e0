// SPDX-License-Identifier: GPL-2.0-only
#include "source/uprobe/return_code.h"

#include <linux/file.h>

/* The kernel puts breakpoints only in private mappings of files that are not writable. */
static struct file *get_code_file(unsigned long address, loff_t *offset)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;

	if (mmap_read_lock_killable(current->mm))
		return NULL;
	vma = vma_lookup(current->mm, address);
	if (vma && vma->vm_file &&
	    (vma->vm_flags & (VM_EXEC | VM_WRITE | VM_MAYSHARE | VM_HUGETLB)) == VM_EXEC) {
		file = get_file(vma->vm_file);
		*offset = ((loff_t)vma->vm_pgoff << PAGE_SHIFT) + (address - vma->vm_start);
	}
	mmap_read_unlock(current->mm);
	return file;
}

static bool read_exactly(struct file *file, loff_t offset, void *bytes, size_t size)
{
	return offset >= 0 && kernel_read(file, bytes, size, &offset) == size;
}

/*
 * Registering reads the file while it holds up every fork, so the file must not be one that a
 * user's own server can leave unanswered. And a return address that no call has left, such as a
 * signal handler's, may be code that an unwinder recognises by its bytes.
 */
static bool can_probe(struct ks_return_code *code)
{
	const struct inode *inode = file_inode(code->file);
	Elf32_Ehdr header;

	if (!S_ISREG(inode->i_mode) || str_has_prefix(inode->i_sb->s_type->name, "fuse"))
		return false;
	return read_exactly(code->file, 0, &header, sizeof(header)) &&
	       ks_is_code_for_current(&header) &&
	       read_exactly(code->file, code->offset - sizeof(code->before), code->before,
			    sizeof(code->before)) &&
	       read_exactly(code->file, code->offset, code->bytes, sizeof(code->bytes)) &&
	       ks_ends_in_call(code->before) && ks_can_probe_instruction(code->bytes);
}

void ks_return_code_find(struct ks_return_code *code, unsigned long address)
{
	code->file = get_code_file(address, &code->offset);
	if (!code->file || can_probe(code))
		return;
	fput(code->file);
	code->file = NULL;
}

bool ks_return_code_is_patched(const struct ks_return_code *code, unsigned long address)
{
	u8 bytes[KS_BREAKPOINT_SIZE];

	return !copy_from_user(bytes, (const void __user *)address, sizeof(bytes)) &&
	       memcmp(bytes, code->bytes, sizeof(bytes));
}
