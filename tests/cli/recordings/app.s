# The program behind version-1/. Linked at 0x401000, an instruction's file offset is 0x1000 plus the
# figure beside it.
        .text
        .globl _start
        .type _start, @function
_start: call main                       # 00
        ud2                             # 05

        .org 0x10, 0xcc
        .type main, @function
main:   push %rbp                       # 10
        mov %rsp, %rbp                  # 11
        call nest                       # 14
        call branchy                    # 19
        call chase                      # 1e
        pop %rbp                        # 23
        ret
        .size main, . - main

        .org 0x40, 0xcc
        .type nest, @function
nest:   xor %eax, %eax                  # 40
1:      mov %esi, %ecx                  # 42
2:      addsd (%rdx,%rcx,8), %xmm0      # 44
        dec %ecx                        # 49
        jnz 2b                          # 4b
        dec %edi                        # 4d
        jnz 1b                          # 4f
        ret                             # 51
        .size nest, . - nest

        .org 0x80, 0xcc
        .type branchy, @function
branchy:
1:      imul %rax, %rax                 # 80
        test %esi, %edi                 # 84
        jnz 2f                          # 86
        imul %rax, %rax                 # 88
        imul %rax, %rax                 # 8c
2:      dec %edi                        # 90
        jnz 1b                          # 92
        ret
        .size branchy, . - branchy

        .org 0xc0, 0xcc
        .type chase, @function
chase:
1:      mov (%rax), %rax                # c0
        dec %edi                        # c3
        jnz 1b                          # c5
        ret
        .size chase, . - chase

        .org 0x100, 0xcc
        .type ahead, @function
ahead:
1:      prefetcht0 (%rax)               # 100
        imul %rsi, %rax                 # 103
        dec %edi                        # 107
        jnz 1b                          # 109
        ret
        .size ahead, . - ahead

        .org 0x140, 0xcc
        .type guarded, @function
guarded:
1:      mov (%rsi,%rcx,4), %eax         # 140
        test %eax, %eax                 # 143
        jns 2f                          # 145
        cltd                            # 147
        idiv %r8d                       # 148
2:      mov %eax, (%rdi,%rcx,4)         # 14b
        add $1, %rcx                    # 14e
        cmp %ecx, %ebx                  # 152
        jne 1b                          # 154
        ret
        .size guarded, . - guarded

        .org 0x180, 0xcc
        .type checked, @function
checked:
1:      test %esi, %edi                 # 180
        js 3f                           # 182
        sqrtsd %xmm1, %xmm0             # 184
2:      dec %edi                        # 188
        jnz 1b                          # 18a
        ret
3:      neg %eax                        # 18d
        jmp 2b                          # 18f
        .size checked, . - checked

        .org 0x1c0, 0xcc
        .type calling, @function
calling:
1:      test %esi, %edi                 # 1c0
        jz 2f                           # 1c2
        call *%rbp                      # 1c4
2:      dec %ebx                        # 1c6
        jnz 1b                          # 1c8
        ret
        .size calling, . - calling

        .org 0x1e0, 0xcc
        .type brief, @function
brief:  ret                             # 1e0
        .size brief, . - brief

        .org 0x200, 0xcc
        .type copying, @function
copying:
        sub $256, %rsp                  # 200
1:      mov %r8, %rcx                   # 207
        rep movsq                       # 20a
        dec %ebx                        # 20d
        jnz 1b                          # 20f
        add $256, %rsp
        ret
        .size copying, . - copying

        .org 0x220, 0xcc
        .type copier, @function
copier: call copying                    # 220
        ret                             # 225
        .size copier, . - copier
