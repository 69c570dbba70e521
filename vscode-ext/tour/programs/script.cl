kernel void hang(global volatile int *flag)
{
    while (flag[0] == 0)
        flag[1]++;
}
