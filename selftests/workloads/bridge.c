// SPDX-License-Identifier: GPL-2.0-only
/*
 * Native code that calls back into each language, as one library. It uses only calls that are the
 * same in all versions of a runtime, and so needs none of their headers.
 */
#include <stdint.h>

#define EXTERNAL extern __attribute__((weak))

struct request {
	void *state;
	void *callee;
	void *argument;
};

/* The one native frame that every chain has. */
__attribute__((noinline)) void across_c(void (*call)(const struct request *),
					const struct request *request)
{
	call(request);
}

/* Python's ctypes and PHP's FFI pass a plain function. */
static void call_plain(const struct request *request)
{
	((void (*)(void))request->callee)();
}

void call_back(void *callee)
{
	across_c(call_plain, &(struct request){ .callee = callee });
}

/* These are indices into JNI's table of functions. */
enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_VOID_METHOD = 141
};

static void call_java(const struct request *request)
{
	void **table = *(void ***)request->state;
	void *(*find)(void *, void *, const char *, const char *) = table[GET_STATIC_METHOD_ID];
	void (*call)(void *, void *, void *, ...) = table[CALL_STATIC_VOID_METHOD];
	static void *method;

	method = method ?: find(request->state, request->callee, "inner", "()V");
	call(request->state, request->callee, method);
}

void Java_Chain_cross(void *env, void *class)
{
	across_c(call_java, &(struct request){ env, class });
}

EXTERNAL int napi_get_cb_info(void *env, void *info, uintptr_t *count, void **arguments,
			      void **this, void **data);
EXTERNAL int napi_call_function(void *env, void *this, void *function, uintptr_t count,
				void **arguments, void **result);
EXTERNAL int napi_create_function(void *env, const char *name, uintptr_t length,
				  void *(*function)(void *, void *), void *data, void **result);

static void call_node(const struct request *request)
{
	void *result;

	napi_call_function(request->state, request->argument, request->callee, 0, 0, &result);
}

static void *cross_from_node(void *env, void *info)
{
	struct request request = { env };

	napi_get_cb_info(env, info, &(uintptr_t){ 1 }, &request.callee, &request.argument, 0);
	across_c(call_node, &request);
	return 0;
}

void *napi_register_module_v1(void *env, void *exports)
{
	napi_create_function(env, "cross", 5, cross_from_node, 0, &exports);
	return exports;
}

EXTERNAL void rb_define_global_function(const char *name, void *(*function)(void *), int count);
EXTERNAL void *rb_yield(void *value);

static void call_ruby(const struct request *request)
{
	rb_yield(request->argument);
}

static void *cross_from_ruby(void *self)
{
	across_c(call_ruby, &(struct request){ .argument = self });
	return self;
}

void Init_bridge(void)
{
	rb_define_global_function("cross", cross_from_ruby, 0);
}

EXTERNAL int Perl_call_argv(void *perl, const char *name, int flags, char **arguments);

static void call_perl(const struct request *request)
{
	const int void_and_discard = 5;

	Perl_call_argv(request->state, "Chain::inner", void_and_discard, (char *[]){ 0 });
}

void cross_from_perl(void *perl, void *sub)
{
	across_c(call_perl, &(struct request){ perl });
}
