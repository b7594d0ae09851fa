"""The numbered results of the ORNN paper: what is printed, and what would have to change."""

from theory.papers.paper import Numbered

_F = r"\Vert f\Vert_\infty"
_LOG_CK = r"\log\frac{4^{k+1}\Vert g\Vert_{C^k}}{\varepsilon}"
_TAIL = rf"C_1\left(\frac{{1}}{{\delta}}\right)^{{C_2}}\exp\left(-\frac{{2s\delta^2}}{{(9n)^2{_F}^4}}\right)"
_IN_THETA = "Ask for θ₀ in Θ in Definition 4.1."

NUMBERED = (
    Numbered(
        "theorem-2.1",
        place="section 2.4",
        printed=(
            r"H(X) = g(v^\top q(X)), \qquad \Vert H - H_\theta\Vert_{C(\mathcal{B}^{n\times "
            r"n};\mathbb{R}^m)} "
            r"\leq \varepsilon \quad (41), \qquad L \leq L_0,\ K = 2,\ W \leq W_0",
            rf"L_0 = C\left(\log\frac{{4\Vert g\Vert_{{C^1}}}}{{r\varepsilon}} + {_LOG_CK} + "
            rf"1\right) \quad (42)",
            r"W_0 = Cmn\left(\frac{\varepsilon}{4^{k+1}\Vert g\Vert_{C^k}}\right)^{-n/k}"
            rf"\left({_LOG_CK} + 1\right) \quad (43)",
        ),
        change="None, with (42) and (43) read as rates for small ε.",
    ),
    Numbered(
        "theorem-2.2",
        place="section 2.4",
        printed=(
            r"H(X) = g_J(q_J(X) \cdots g_2(q_2(X)\,g_1(v^\top q_1(X))) \cdots) \quad (59)",
            r"\Vert H - H_\theta\Vert_{C(\mathcal{B}^{n\times n};\mathbb{R}^n)} \leq "
            r"C'\varepsilon \quad (60), "
            r"\qquad C' = C'(k, n, r, J)",
        ),
        change="Let C′ depend on the C¹ norms of the gⱼ, or give a proof.",
        unsettled="whether C′ can be independent of the gⱼ",
    ),
    Numbered(
        "theorem-2.3",
        place="section 2.4",
        printed=(
            r"\mathcal{F}^{(n,K)} \text{ is dense in } C(\mathcal{Z};\mathbb{R}^n) \text{ for } K = 2n + 1",
        ),
        change="None in the statement. In the proof, keep the output weights of (65) outside the ReLU.",
    ),
    Numbered(
        "theorem-2.4",
        place="section 2.5",
        printed=(
            r"\text{1. } U^\ell_i \cap U^\ell_j = \emptyset \text{ for } i \neq j, \quad "
            r"\bigcup_i \overline{U^\ell_i} = \mathbb{R}^{n\times n} \qquad "
            r"\text{2. a ball meets finitely many } U^\ell_i",
            r"\text{3. on } U^\ell_i,\ h_\ell(X) = P(X)h_0 \text{ for an operator polynomial } P "
            r"\text{ of degree at most } \ell",
        ),
        change="Allow sums of products in Definition 2.3. Parts 1 and 2 were not checked.",
    ),
    Numbered(
        "lemma-3.1",
        place="section 3.4.1",
        printed=(
            r"K^{\ell,i}_p \leq c_0^{L+1}\Vert\theta^{\ell,i}_{(p)'}\Vert\exp(\mathcal{R}(\theta)) "
            r"\text{ for } (\ell,i,p) \in P_1 \quad (108)",
            r"K^{\ell,i}_p \leq c_0^{L+1}\exp(\mathcal{R}(\theta)) \text{ for } (\ell,i,p) \in "
            r"P_2 \quad (109)",
        ),
    ),
    Numbered(
        "lemma-3.2",
        place="section 3.4.2",
        printed=(r"\mathrm{Lip}(f_\theta) \leq Lc_0^L\exp(\mathcal{R}(\theta)) \quad (121)",),
        change="None, with ‖h₀‖ ≤ 1 as in Lemma 3.1.",
    ),
    Numbered(
        "lemma-4.1",
        place="section 4.2.1",
        printed=(
            r"\mathcal{L}_r(\theta^*_0, \tau_0) \leq \mathcal{K}_0 \quad (137), \qquad "
            rf"\mathcal{{K}}_0 = \min(4n{_F}^2,\ \varepsilon_0^2 + \alpha R_0) \quad (138)",
        ),
        change=_IN_THETA,
    ),
    Numbered(
        "lemma-4.2",
        place="section 4.2.2",
        printed=(r"\mathcal{L}_r(\theta^*_0, \tau) \leq \mathcal{L}_{r,0} \quad (147)",),
        change=f"For n ≤ 5, write 2(1 + √n)² for 4n. {_IN_THETA}",
    ),
    Numbered(
        "lemma-4.3",
        place="section 4.2.3",
        printed=(
            r"\mathcal{L}_r(\theta^*, \tau) \leq \mathcal{L}_{r,0} \quad (160), \qquad "
            r"\mathcal{R}(\theta^*) \leq \mathcal{R}_0 \quad (161), \qquad "
            r"\mathcal{G}_{intrinsic}(\theta^*) \leq \mathcal{L}_{r,0} \quad (162)",
        ),
        change=_IN_THETA,
    ),
    Numbered(
        "proposition-4.4",
        place="section 4.3",
        printed=(
            r"\lim_{L\to\infty}\bar{f}_{\theta^*_{(L,K)}}(\mathbf{M}) = \mathbb{E}(\mathbf{y} "
            r"\mid \mathbf{M}) "
            r"\text{ in } L^2, \text{ for } K = 2n + 1 \quad (167)",
        ),
        change="None, if the networks with weights of norm at most 1 are dense in L², as Remark 7 says.",
    ),
    Numbered(
        "lemma-5.1",
        place="section 5.1",
        printed=(
            r"\alpha \geq \frac{1}{R_0}\left(\varepsilon_0^2 + "
            r"L^2c_0^{2L}\exp(4R_0)\,n\sigma^2\right) \quad (181) "
            r"\quad\Longrightarrow\quad \mathcal{R}_0 \leq 4R_0 \quad (182)",
        ),
        change="Write n² for n in (181).",
    ),
    Numbered(
        "theorem-5.2",
        place="section 5.2",
        printed=(
            r"\mathcal{N}_1(\theta(S)) \leq "
            r"\frac{2Lc_0^L\mathcal{R}_0^{3/2}}{\alpha^{1/2}}\exp(2\mathcal{R}_0) "
            r"\quad (185)",
        ),
        change="Ask that the regularised training loss be at most ℒr,0, or put that loss into the bound.",
    ),
    Numbered(
        "lemma-5.3",
        place="section 5.2",
        printed=(
            r"\#(\Theta_\rho) \leq 3^{N_0n}M_0(\mathcal{R}_0/\rho)^{N_0n} \quad (199)",
            r"\Vert\bar{f}_\theta(X) - \bar{f}_{\hat\theta}(X)\Vert \leq "
            r"2Lc_0^L\rho(\mathcal{R}_0 + 2L)\exp(2\mathcal{R}_0) \quad (200)",
        ),
        change="Cover the biases too: write 1 + 4(ℛ₀ + L)/ρ for 3ℛ₀/ρ, or ask for ℛ₀ ≥ 1/(L c₀). "
        "Cap N₁ at 8nL.",
    ),
    Numbered(
        "lemma-5.4",
        place="section 5.3",
        printed=(
            r"\mathbb{P}\left[\left\vert\frac{1}{N}\sum_{i=1}^N Z_i - \mathbb{E}[Z]\right\vert "
            r"\leq \delta\right] "
            r"\geq 1 - 2\exp(-2N\delta^2Z_{\max}^{-2}) \quad (205)",
        ),
    ),
    Numbered(
        "theorem-5.5",
        place="section 5.3",
        printed=(
            rf"\mathbb{{P}}[\mathcal{{G}}(\mathbf{{S}}) \leq 2\delta] \geq 1 - {_TAIL} \quad (206)",
            rf"C_1 = \exp\left(164n^{{3/2}}L^2c_0^{{L+1}}(1 + "
            rf"{_F})\exp(4\mathcal{{L}}_{{r,0}}/\alpha)\right) "
            r"\quad (207), \qquad C_2 = 4nLc_0^L\exp(3\mathcal{L}_{r,0}/\alpha) \quad (208)",
        ),
        change="A new proof, since the printed one has gaps.",
        parts=("ii",),
        variants=("repaired", "finite-class", "nearest-centre"),
    ),
    Numbered(
        "theorem-5.6",
        place="section 5.4",
        printed=(
            rf"\mathbb{{P}}[\mathcal{{G}}_{{opt}}(\mathbf{{S}}) \leq 6\delta] \geq 1 - 2{_TAIL} \quad (231)",
        ),
        change="A new proof, since the printed one has gaps.",
        parts=("ii",),
        variants=("repaired", "finite-class"),
    ),
    Numbered(
        "lemma-6.1",
        place="section 6",
        printed=(
            r"\sup_{X \in U}\Vert p_j(X) - X^{-1}\Vert \to 0 \text{ for some operator polynomials } p_j",
        ),
    ),
    Numbered(
        "lemma-6.2",
        place="section 6",
        printed=(r"f(X) = Xh \text{ for } X > 0, \qquad f(X) = 0 \text{ for } X < 0 \quad (270)",),
    ),
    Numbered(
        "theorem-6.3",
        place="section 6",
        printed=(r"f(X) = p_1(X) \text{ for } X > 0, \qquad f(X) = p_2(X) \text{ for } X < 0",),
        change="None in the statement. The network of the proof cannot choose the constant terms.",
    ),
)
