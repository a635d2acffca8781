// SPDX-License-Identifier: GPL-2.0
/*
 * Reads and writes the kernel's own files, through private mounts, so that the
 * suites ask nothing of user space.
 */

#include <linux/ctype.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mman.h>
#include <linux/mount.h>
#include <linux/uaccess.h>

#include "../harness.h"

#define MAX_FILE_SIZE	SZ_64K

static void close_file(void *file)
{
	__fput_sync(file);
}

static struct file *open_file(struct kunit *test, const char *fs, const char *path, int flags)
{
	struct file_system_type *type = get_fs_type(fs);
	struct vfsmount *mnt;
	struct file *file;

	if (!type)
		kunit_skip(test, "needs %s", fs);
	mnt = vfs_kern_mount(type, SB_KERNMOUNT, fs, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mnt);
	file = file_open_root_mnt(mnt, path, flags, 0);
	mntput(mnt);
	KUNIT_ASSERT_NOT_ERR_OR_NULL_MSG(test, file, "opening %s", path);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_file, file), 0);
	return file;
}

void __user *user_page(struct kunit *test)
{
	unsigned long addr = kunit_vm_mmap(test, NULL, 0, PAGE_SIZE, PROT_READ | PROT_WRITE,
					   MAP_ANONYMOUS | MAP_PRIVATE, 0);

	KUNIT_ASSERT_TRUE(test, addr && !IS_ERR_VALUE(addr));
	return (void __user *)addr;
}

/* debugfs has only ->read() and ->write(), which kernel_read() and kernel_write() refuse. */
char *read_file(struct kunit *test, const char *fs, const char *path)
{
	struct file *file = open_file(test, fs, path, O_RDONLY);
	char *text = scratch(test, MAX_FILE_SIZE);
	void __user *buf = user_page(test);
	size_t len = 0;
	loff_t pos = 0;
	ssize_t got;

	KUNIT_ASSERT_NOT_NULL(test, file->f_op->read);
	while ((got = file->f_op->read(file, buf, PAGE_SIZE, &pos))) {
		KUNIT_ASSERT_GT_MSG(test, got, 0, "reading %s", path);
		KUNIT_ASSERT_LT(test, len + got, MAX_FILE_SIZE);
		KUNIT_ASSERT_EQ(test, copy_from_user(text + len, buf, got), 0);
		len += got;
	}
	kunit_release_action(test, close_file, file);
	return text;
}

int write_file(struct kunit *test, const char *fs, const char *path, const char *text)
{
	struct file *file = open_file(test, fs, path, O_WRONLY);
	size_t len = strlen(text);
	loff_t pos = 0;
	ssize_t done;

	if (file->f_op->write) {
		void __user *buf = user_page(test);

		KUNIT_ASSERT_EQ(test, copy_to_user(buf, text, len), 0);
		done = file->f_op->write(file, buf, len, &pos);
	} else {
		done = kernel_write(file, text, len, &pos);
	}
	kunit_release_action(test, close_file, file);
	return min(done, 0);
}

struct search {
	struct dir_context ctx;
	const char *cache_name;
	char found[NAME_MAX + 1];
};

static bool match_entry(struct dir_context *ctx, const char *name, int len, loff_t pos, u64 ino,
			unsigned int type)
{
	struct search *search = container_of(ctx, struct search, ctx);
	size_t stem = strlen(search->cache_name);

	if (len < stem + 2 || memcmp(name, search->cache_name, stem) || name[stem] != '-' ||
	    !isdigit(name[stem + 1]))
		return true;
	memcpy(search->found, name, len);
	return false;
}

char *detail_path(struct kunit *test, const char *cache_name, const char *file)
{
	struct file *dir = open_file(test, "debugfs", "objpool.d", O_RDONLY | O_DIRECTORY);
	struct search search = { .ctx.actor = match_entry, .cache_name = cache_name };
	char *path = scratch(test, PATH_MAX);

	KUNIT_ASSERT_EQ(test, iterate_dir(dir, &search.ctx), 0);
	kunit_release_action(test, close_file, dir);
	if (!search.found[0])
		return NULL;
	snprintf(path, PATH_MAX, "objpool.d/%s/%s", search.found, file);
	return path;
}

void press_memory(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, write_file(test, "proc", "sys/vm/drop_caches", "2"), 0);
}

#ifdef CONFIG_FAIL_PAGE_ALLOC

/* The settings stay, and touch only a task that asks for it. */
void deny_pages(struct kunit *test, unsigned int order)
{
	char min_order[12];
	const char *const settings[][2] = {
		{ "fail_page_alloc/task-filter", "Y" },
		{ "fail_page_alloc/ignore-gfp-wait", "N" },
		{ "fail_page_alloc/verbose", "0" },
		{ "fail_page_alloc/times", "-1" },
		{ "fail_page_alloc/min-order", min_order },
		{ "fail_page_alloc/probability", "100" },
	};

	snprintf(min_order, sizeof(min_order), "%u", order);
	for (int i = 0; i < ARRAY_SIZE(settings); i++)
		KUNIT_ASSERT_EQ(test, write_file(test, "debugfs", settings[i][0], settings[i][1]),
				0);
	current->make_it_fail = 1;
}

void allow_pages(void)
{
	current->make_it_fail = 0;
}

#else

void deny_pages(struct kunit *test, unsigned int order)
{
	kunit_skip(test, "needs CONFIG_FAIL_PAGE_ALLOC");
}

void allow_pages(void)
{
}

#endif
