// SPDX-License-Identifier: GPL-2.0-only
#include "lib/walk/walk_env.h"

#include "base/memory.h"
#include "stack/runtime/walk.h"

static struct walk_env *current;

static struct walk_env *env_of(struct ks_walk *walk)
{
	return container_of(walk, struct walk_env, walk);
}

bool stand_in_user_word(u64 address, u64 *value)
{
	return current->read(current, address, value);
}

enum ks_code ks_walk_code_at(struct ks_walk *walk, u64 address)
{
	return env_of(walk)->code_at(env_of(walk), address);
}

u64 ks_walk_register(struct ks_walk *walk, unsigned int number)
{
	return env_of(walk)->registers[number];
}

bool ks_walk_send_place(struct ks_walk *walk)
{
	return env_of(walk)->send_place(env_of(walk));
}

void walk_env_init(struct walk_env *env)
{
	env->walk.memo = env->memo;
	env->walk.secret = get_random_u64();
	env->walk.space = 1;
}

void walk_env_begin(struct walk_env *env)
{
	current = env;
	ks_walk_begin(&env->walk, env->now_ns);
}
